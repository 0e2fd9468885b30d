base:
  heat_template_version: "2021-04-16"
  parameters:
    stage: {type: string, default: live}
    flag: {type: boolean, default: false}
  conditions:
    live: {equals: [{get_param: stage}, live]}
    flagged: {get_param: flag}
cases:
  by-name: {value: [{if: [live, a, b]}, {if: [flagged, a, b]}]}
  given: {value: [{if: [live, a, b]}, {if: [flagged, a, b]}], given: {stage: test, flag: "true"}}
  inline: {value: [{if: [{not: live}, a, b]}, {if: [{and: [live, {not: flagged}, true]}, a, b]}, {if: [{or: [flagged, false]}, a, b]}]}
  equals-types: {value: [{if: [{equals: [1, "1"]}, a, b]}, {if: [{equals: [1, 1.0]}, a, b]}, {if: [{equals: [{x: [1]}, {x: [1]}]}, a, b]}, {if: [{equals: [null, ""]}, a, b]}]}
  yaql-and-contains:
    conditions: {a: {yaql: {expression: $.data.len() = 4, data: {get_param: stage}}}, b: {contains: [{get_param: stage}, [x]]}}
    value: [{if: [a, 1, 2]}, {if: [b, 1, 2]}]
  name-from-parameter: {value: {if: [{get_param: stage}, a, b]}}
  null-condition: {value: {if: [null, a, b]}}
  nested: {value: {if: [live, {if: [flagged, a, b]}, c]}}
  omits: {value: {list: [a, {if: [flagged, b]}, {if: [live, c]}], gone: {if: [flagged, d]}}}
  omits-nested: {value: [{if: [live, {if: [flagged, a]}, b]}]}
  omits-everything: {value: {if: [flagged, a]}}
  omits-argument: {value: {list_join: [",", [a, {if: [flagged, b]}, c]]}}
  omits-property: {resources: {t: {type: "OS::Heat::TestResource", properties: {value: {if: [flagged, a]}}}}, value: {get_attr: [t, output]}}
  untaken-branch: {value: {if: [live, a, [{get_resource: absent}, {str_replace: broken}]]}}
  if-four-arguments: {value: {if: [live, a, b, c]}}
  if-map: {value: {if: {live: a}}}
  if-unknown: {value: {if: [liev, a, b]}}
  if-number: {value: {if: [1, a, b]}}
  definition-text: {conditions: {c: live}}
  definition-map: {conditions: {c: {a: b}}}
  definition-gives-text: {conditions: {c: {get_param: stage}}, value: {if: [c, a, b]}}
  definition-gives-text-unused: {conditions: {c: {get_param: stage}}}
  definition-other-function: {conditions: {c: {equals: [{list_join: ["", [a]]}, a]}}}
  definition-reads-resource: {conditions: {c: {equals: [{get_resource: n}, a]}}, resources: {n: {type: "OS::Heat::None"}}}
  definition-missing-parameter: {conditions: {c: {get_param: absent}}, value: {if: [c, a, b]}}
  circle: {conditions: {a: {not: b}, b: {not: a}}, value: {if: [a, 1, 2]}}
  and-one-argument: {conditions: {c: {and: [live]}}}
  or-text: {conditions: {c: {or: live}}}
  or-stops-early: {conditions: {c: {or: [live, absent]}}, value: {if: [c, a, b]}}
  not-null: {conditions: {c: {not: null}}}
  not-list: {conditions: {c: {not: [live]}}, value: {if: [c, a, b]}}
  equals-one-argument: {conditions: {c: {equals: [a]}}}
  section-list: {conditions: [a]}
  resource:
    resources:
      a: {type: "OS::Heat::Value", condition: live, properties: {value: 1}, depends_on: b}
      b: {type: "OS::Heat::TestResource", condition: {not: live}, properties: {fail: true}}
    value: {if: [live, {get_attr: [a, value]}, {get_attr: [b, output]}]}
  resource-off-is-not-checked: {resources: {a: {type: "No::Such::Type", condition: false, properties: {a: {get_resource: b}}}}}
  resource-off-is-read: {resources: {a: {type: "OS::Heat::None", condition: flagged}}, value: {get_resource: a}}
  resource-off-has-attribute-read: {resources: {a: {type: "OS::Heat::None", condition: flagged}}, value: {get_attr: [a, b]}}
  resource-off-is-read-by-resource:
    resources:
      a: {type: "OS::Heat::Value", condition: flagged, properties: {value: 1}}
      b: {type: "OS::Heat::Value", properties: {value: {get_attr: [a, value]}}}
  resource-unknown: {resources: {a: {type: "OS::Heat::None", condition: absent}}}
  resource-list: {resources: {a: {type: "OS::Heat::None", condition: [live]}}}
  untaken-circle:
    resources:
      a: {type: "OS::Heat::Value", properties: {value: {if: [live, 1, {get_attr: [b, value]}]}}}
      b: {type: "OS::Heat::Value", properties: {value: {get_attr: [a, value]}}}
    value: {get_attr: [b, value]}
  output: {outputs: {a: {value: 1, condition: live}, b: {value: {get_resource: absent}, condition: flagged}, c: {value: 3, condition: {not: flagged}}}}
  output-unknown: {outputs: {a: {value: 1, condition: absent}}}
