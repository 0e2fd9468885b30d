base:
  heat_template_version: "2021-04-16"
  parameters:
    text: {type: string, default: unset}
    items: {type: comma_delimited_list, default: []}
    data: {type: json, default: {}}
    count: {type: number, default: 0}
  outputs: {o: {value: [{get_param: text}, {get_param: items}, {get_param: data}, {get_param: count}]}}
cases:
  parameters: {environments: [{parameters: {text: 5, items: [a, 1], data: '{"a": 1}', count: "2"}}]}
  precedence: {environments: [{parameters: {text: a}}, {parameter_defaults: {text: b, count: 2}}]}
  given-wins: {environments: [{parameter_defaults: {text: a}}], given: {text: b}}
  later-wins: {environments: [{parameters: {data: {a: 1}, text: a}}, {parameters: {data: {b: 2}}}]}
  null-is-no-value: {environments: [{parameters: {text: a, count: null}}, {parameters: {text: null}}]}
  unknown-parameter: {environments: [{parameters: {txet: a}}]}
  unknown-default: {environments: [{parameter_defaults: {txet: a}}]}
  default-of-wrong-type: {environments: [{parameter_defaults: {count: many}}]}
  unknown-section: {environments: [{parameter: {text: a}}]}
  null-section:
    environments: [{parameters: null}]
    differs: An empty section of an environment is as good as none.
    ours: {outputs: {o: [unset, [], {}, 0]}}
  empty: {environments: ["# nothing\n"]}
  list: {environments: [[a]]}
  merge:
    environments:
      - {parameter_merge_strategies: {default: merge}, parameters: &first {text: a, items: [a], data: {k: {a: 1}, l: [a], s: a, n: 1, z: 1}}}
      - {parameters: &second {text: b, items: [b], data: {k: {b: 2}, l: [b], s: b, n: 2, z: null}}}
  deep-merge: {environments: [{parameter_merge_strategies: {default: deep_merge}, parameters: *first}, {parameters: *second}]}
  merge-one: {environments: [{parameter_merge_strategies: {items: merge}, parameter_defaults: *first}, {parameter_defaults: *second}]}
  merge-text-lists: {environments: [{parameter_merge_strategies: {items: merge}, parameters: {items: "a,b"}}, {parameters: {items: c}}]}
  merge-numbers: {environments: [{parameter_merge_strategies: {count: merge}, parameters: {count: 1}}, {parameters: {count: 2}}]}
  strategies-conflict: {environments: [{parameters: {text: a}}, {parameter_merge_strategies: {text: merge}, parameters: {text: b}}]}
