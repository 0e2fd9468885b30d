base: {heat_template_version: "2021-04-16"}
files:
  echo.yaml:
    heat_template_version: "2016-10-14"
    parameters:
      text: {type: string, default: unset, constraints: [length: {max: 20}]}
      count: {type: number, default: 1}
      items: {type: comma_delimited_list, default: unset}
      data: {type: json, default: {unset: true}}
      flag: {type: boolean, default: true}
    outputs:
      text: {value: {get_param: text}}
      all: {value: [{get_param: text}, {get_param: count}, {get_param: items}, {get_param: data}, {get_param: flag}]}
  box.yaml:
    heat_template_version: "2016-10-14"
    parameters: {value: {type: string}}
    resources: {inner: {type: "OS::Heat::Value", properties: {value: {list_join: ["", [boxed-, {get_param: value}]]}}}}
    outputs: {value: {value: {get_attr: [inner, value]}}, "OS::stack_id": {value: {get_param: value}}}
cases:
  defaults: {resources: {c: {type: echo.yaml}}, value: [{get_attr: [c]}, {get_attr: [c, all, 3, unset]}, {get_resource: c}]}
  values: {resources: {c: {type: echo.yaml, properties: {text: 5, count: "2", items: [a, "b,c", null], data: [1], flag: "False"}}}, value: &all {get_attr: [c, all]}}
  values-as-text: {resources: {c: {type: echo.yaml, properties: {items: "a,b", data: '{"a": 1}', text: true}}}, value: *all}
  nulls: {resources: {c: {type: echo.yaml, properties: {text: null, count: null, items: null, data: null, flag: null}}}, value: *all}
  list-of-maps: {resources: {c: {type: echo.yaml, properties: {items: [{a: 1}, {a: 2}]}}}, value: *all}
  list-of-numbers: {resources: {c: {type: echo.yaml, properties: {items: [1, 2]}}}, value: *all}
  text-from-list: {resources: {c: {type: echo.yaml, properties: {text: [a]}}}}
  flag-from-yes: {resources: {c: {type: echo.yaml, properties: {flag: "yes"}}}}
  data-from-number: {resources: {c: {type: echo.yaml, properties: {data: 5}}}}
  constraint: {resources: {c: {type: echo.yaml, properties: {text: this text is much too long}}}}
  unknown-property: {resources: {c: {type: echo.yaml, properties: {txet: a}}}}
  missing-property: {resources: {c: {type: box.yaml}}}
  missing-file: {resources: {c: {type: absent.yaml}}}
  missing-output: {resources: {c: {type: echo.yaml}}, value: {get_attr: [c, absent]}}
  missing-output-in-resource: {resources: {c: {type: echo.yaml}, v: {type: &value "OS::Heat::Value", properties: {value: {get_attr: [c, absent]}}}}}
  stack-id-and-inner: {resources: {c: {type: box.yaml, properties: {value: a}}}, value: [{get_resource: c}, {get_attr: [c, resource.inner.value]}, {get_attr: [c, resource.inner, value]}, {get_attr: [c, resource.inner]}]}
  all-attributes-with-stack-id: {resources: {c: {type: box.yaml, properties: {value: a}}}, value: {get_attr: [c]}}
  show: {resources: {c: {type: echo.yaml}}, value: {get_attr: [c, show]}}
  pseudo-and-facade:
    files: {own.yaml: {heat_template_version: rocky, outputs: {o: {value: [{get_param: "OS::stack_name"}, {get_param: "OS::stack_id"}, {resource_facade: metadata}, {resource_facade: deletion_policy}, {resource_facade: update_policy}]}}}}
    resources: {c: {type: own.yaml, metadata: {a: b}}}
    value: {get_attr: [c, o]}
  faulty-output-unread:
    files: &faulty {own.yaml: {heat_template_version: rocky, outputs: {good: {value: 1}, bad: {value: {get_param: absent}}}}}
    resources: {c: {type: own.yaml}}
    value: {get_attr: [c, good]}
  faulty-output-read: {files: *faulty, resources: {c: {type: own.yaml}}, value: {get_attr: [c, bad]}}
  faulty-output-used: {files: *faulty, resources: {c: {type: own.yaml}, v: {type: *value, properties: {value: {get_attr: [c, bad]}}}}}
  includes-itself: {files: {own.yaml: {heat_template_version: rocky, resources: {c: {type: own.yaml}}}}, resources: {c: {type: own.yaml}}}
  condition-from-attribute:
    files: {own.yaml: {heat_template_version: rocky, parameters: {p: {type: string}}, resources: {v: {type: *value, condition: {equals: [{get_param: p}, ""]}, properties: {value: 1}}}, outputs: {o: {value: {if: [{equals: [{get_param: p}, ""]}, empty, filled]}}}}}
    resources: {r: {type: "OS::Heat::RandomString"}, c: {type: own.yaml, properties: {p: {get_resource: r}}}}
    value: {get_attr: [c, o]}
  stack:
    resources: {s: {type: "OS::Heat::Stack", properties: {template: {get_file: echo.yaml}, parameters: {text: a, items: [1], flag: "no"}, timeout: 5}}}
    value: [{get_attr: [s, outputs]}, {get_attr: [s, stack_name]}, {get_resource: s}]
  stack-unknown-parameter: {resources: {s: {type: "OS::Heat::Stack", properties: {template: {get_file: echo.yaml}, parameters: {other: a}}}}}
  stack-no-template: {resources: {s: {type: "OS::Heat::Stack", properties: {template: "a: b"}}}}
  group:
    resources: {g: {type: &group "OS::Heat::ResourceGroup", properties: {count: 2, resource_def: &member {type: *value, properties: {value: {name: n-%index%, "%index%": ["%index%%index%", 1]}}}}}}
    outputs:
      each: {value: {get_attr: [g, value]}}
      path: {value: {get_attr: [g, value, name]}}
      refs: {value: [{get_attr: [g, refs]}, {get_attr: [g, refs_map]}, {get_attr: [g, refs, 1]}, {get_attr: [g, refs, 7]}, {get_resource: g}]}
      refs-map-path: {value: {get_attr: [g, refs_map, "1"]}}
      by-name: {value: {get_attr: [g, attributes, value, name]}}
      one: {value: [{get_attr: [g, resource.1.value, name]}, {get_attr: [g, resource.0, value]}, {get_attr: [g, resource.1]}]}
      removed: {value: {get_attr: [g, removed_rsrc_list]}}
      no-such-member: {value: {get_attr: [g, resource.2.value]}}
  group-unknown-attribute: {resources: {g: {type: *group, properties: {resource_def: *member}}}, value: {get_attr: [g, absent]}}
  group-unknown-attribute-of-one: {resources: {g: {type: *group, properties: {resource_def: *member}}}, value: {get_attr: [g, resource.0.absent]}}
  group-unknown-output: {resources: {g: {type: *group, properties: {resource_def: {type: echo.yaml}}}}, value: {get_attr: [g, absent]}}
  group-all-attributes: {resources: {g: {type: *group, properties: {resource_def: *member}}}, value: {get_attr: [g]}}
  inner-unknown-attribute: {resources: {c: {type: box.yaml, properties: {value: a}}}, value: {get_attr: [c, resource.inner.absent]}}
  group-attributes-alone: {resources: {g: {type: *group, properties: {resource_def: *member}}}, value: {get_attr: [g, attributes]}}
  group-empty: {resources: {g: {type: *group, properties: {count: 0, resource_def: {type: "No::Such::Type"}}}}, value: [{get_attr: [g, refs]}, {get_attr: [g, any]}]}
  group-index-var: {resources: {g: {type: *group, properties: {index_var: __i__, resource_def: {type: echo.yaml, properties: {text: "%index%__i__", count: __i__, flag: null}}}}}, value: [{get_attr: [g, all]}, {get_attr: [g, refs]}]}
  group-short-index-var: {resources: {g: {type: *group, properties: {index_var: ii, resource_def: *member}}}}
  group-negative: {resources: {g: {type: *group, properties: {count: -1, resource_def: *member}}}}
  group-no-definition: {resources: {g: {type: *group}}}
  group-unknown-type: {resources: {g: {type: *group, properties: {resource_def: {type: "No::Such::Type"}}}}}
  group-faulty-member: {resources: {g: {type: *group, properties: {resource_def: {type: *value, properties: {valeu: 1}}}}}}
  group-member-depends-on: {resources: {g: {type: *group, properties: {resource_def: {type: "OS::Heat::None", depends_on: a}}}}}
  group-removals:
    resources: {g: {type: *group, properties: {count: 2, removal_policies: [{resource_list: [0, "2"]}], resource_def: *member}}}
    value: [{get_attr: [g, value, name]}, {get_attr: [g, removed_rsrc_list]}]
  group-computed:
    parameters: {type: {type: string, default: box.yaml}}
    resources:
      n: {type: *value, properties: {value: 2}}
      g: {type: *group, properties: {count: {get_attr: [n, value]}, resource_def: {type: {get_param: type}, properties: {value: "%index%"}}}}
    value: [{get_attr: [g, refs]}, {get_attr: [g, value]}]
  group-count-from-random:
    resources:
      n: {type: "OS::Heat::RandomString", properties: {length: 1, character_classes: [], character_sequences: [{sequence: "2"}]}}
      g: {type: *group, properties: {count: {get_attr: [n, value]}, resource_def: *member}}
    value: {get_attr: [g, value, name]}
  group-index-after-functions:
    parameters: {p: {type: json, default: {"0": a, "%index%": b}}}
    resources: {g: {type: *group, properties: {resource_def: {type: *value, properties: {value: {get_param: [p, "%index%"]}}}}}}
    value: {get_attr: [g, value]}
  group-in-group:
    resources: {g: {type: *group, properties: {count: 2, resource_def: {type: *group, properties: {index_var: "%inner%", resource_def: {type: *value, properties: {value: "%index%.%inner%"}}}}}}}
    value: {get_attr: [g, value]}
  group-batches: {resources: {g: {type: *group, update_policy: {batch_create: {max_batch_size: 2}, rolling_update: {min_in_service: 1}}, properties: {count: 3, resource_def: *member}}}, value: {get_attr: [g, value, name]}}
  group-empty-batch: {resources: {g: {type: *group, update_policy: {batch_create: {max_batch_size: 0}}, properties: {resource_def: *member}}}}
  chain:
    resources: {c: {type: &chain "OS::Heat::ResourceChain", properties: {resources: [box.yaml, *value], resource_properties: {value: a}}}}
    value: [{get_attr: [c, value]}, {get_attr: [c, refs]}, {get_attr: [c, attributes, value]}, {get_attr: [c, resource.1.value]}]
  chain-concurrent: {resources: {c: {type: *chain, properties: {resources: [*value, *value], concurrent: true, resource_properties: {value: "%index%"}}}}, value: {get_attr: [c, value]}}
  chain-unknown-type: {resources: {c: {type: *chain, properties: {resources: ["No::Such::Type"]}}}}
  parameter-defaults-reach-down: {environments: [{parameter_defaults: {text: a, count: 2, unused: 1}}], resources: {c: {type: echo.yaml, properties: {count: 3}}}, value: *all}
  parameter-defaults-fill-required: {environments: [{parameter_defaults: {value: a}}], resources: {c: {type: box.yaml}}, value: {get_attr: [c, value]}}
  registry-to-template: {environments: [{resource_registry: {"My::Box": box.yaml}}], resources: {r: &mine {type: "My::Box", properties: {value: a}}}, value: &read {get_attr: [r, value]}}
  registry-to-type: {environments: [{resource_registry: {"My::Box": "My::Other", "My::Other": *value}}], resources: {r: *mine}, value: *read}
  registry-wildcard: {environments: [{resource_registry: {"My::*": "OS::Heat::*"}}], resources: {r: {type: "My::Value", properties: {value: a}}}, value: *read}
  registry-wildcard-to-one: {environments: [{resource_registry: {"My::*": "OS::Heat::None"}}], resources: {r: *mine}, value: *read}
  registry-wildcard-and-exact: {environments: [{resource_registry: {"My::*": "OS::Heat::None", "My::Box": *value}}], resources: {r: *mine}, value: *read}
  registry-wraps-a-type:
    files: {own.yaml: {heat_template_version: rocky, resources: {r: {type: "OS::Heat::RandomString", properties: {length: 2, character_classes: [], character_sequences: [{sequence: x}]}}}, outputs: {value: {value: *read}}}}
    environments: [{resource_registry: {"OS::Heat::RandomString": own.yaml}}]
    resources: {r: {type: "OS::Heat::RandomString"}}
    value: *read
  registry-template-lacks-attributes:
    environments: [{resource_registry: {"OS::Heat::RandomString": echo.yaml}}]
    resources: {r: {type: "OS::Heat::RandomString"}}
    differs: A template that stands in for a type needs only the properties and attributes that are used.
    ours: {outputs: {}}
  registry-turns-off: {environments: [{resource_registry: {"OS::Heat::Value": "OS::Heat::None"}}], resources: {r: {type: *value, properties: {value: a}}}, value: *read}
  registry-later-wins: {environments: [{resource_registry: {"My::Box": box.yaml}}, {resource_registry: {"My::Box": *value}}], resources: {r: *mine}, value: *read}
  registry-dead-end: {environments: [{resource_registry: {"My::Box": "My::Other"}}], resources: {r: *mine}}
  registry-per-resource:
    environments: [{resource_registry: {"My::Box": *value, resources: {r: {"My::Box": box.yaml}}}}]
    resources: {r: *mine, s: *mine}
    value: [*read, {get_attr: [s, value]}]
  registry-per-inner-resource:
    environments: [{resource_registry: {resources: {"r*": {inner: {"OS::Heat::Value": "OS::Heat::None"}}}}}]
    resources: {r: {type: box.yaml, properties: {value: a}}, s: {type: box.yaml, properties: {value: a}}}
    value: [*read, {get_attr: [s, value]}]
  registry-in-group: {environments: [{resource_registry: {"My::Box": box.yaml}}], resources: {r: {type: *group, properties: {resource_def: *mine}}}, value: *read}
