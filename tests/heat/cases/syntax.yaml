base: {heat_template_version: "2021-04-16"}
cases:
  nothing-else: {}
  null-sections: {description: null, parameters: null, resources: null, outputs: null, parameter_groups: null}
  empty: {text: " "}
  no-version: {text: "resources: {}"}
  list: {text: "- heat_template_version"}
  broken-yaml: {text: "heat_template_version: rocky\noutputs: {o: [}"}
  tab-indent: {text: "heat_template_version: rocky\noutputs:\n\to: {value: 1}"}
  two-documents: {text: "heat_template_version: rocky\n---\noutputs: {}"}
  short-function: {text: "heat_template_version: rocky\noutputs: {o: {value: !Ref a}}"}
  scalars:
    text: |
      ---
      heat_template_version: 2018-08-31
      outputs:
        o: {value: [0644, 0x1F, 1_000, 1:30, 1e3, 1.5e+3, 1.10, yes, Off, y, ~, "", 2020-01-02, 2020-01-02 03:04:05, 089, !!str 5]}
  keys:
    text: |
      heat_template_version: rocky
      outputs: {o: {value: {1: a, 2.5: b, null: c, false: d}}}
  later-key-wins:
    text: |
      heat_template_version: rocky
      outputs: {o: {value: 1}, o: {value: 2}}
  aliases:
    text: |
      heat_template_version: rocky
      outputs:
        a: {value: &first {x: 1, y: 1}}
        b: {value: &second {y: 2, z: 2}}
        c: {value: {x: 0, <<: [*first, *second]}}
        d: {value: [*first, *first]}
  blocks: {text: "heat_template_version: rocky\r\noutputs:\r\n  o:\r\n    value: |\r\n      a\r\n       b\r\n  p:\r\n    value: >-\r\n      a\r\n      b\r\n"}
  json: {text: "{\n\t\"heat_template_version\":\"rocky\",\n\t\"outputs\":{\"o\":{\"value\":[1e3,\"\\ud83d\\ude00 \\/ \\\"\",-0.5,null,{}]}}}"}
  json-with-a-last-comma: {text: '{"heat_template_version": "rocky", "outputs": {"o": {"value": 1},}}'}
  resources-list: {resources: [a]}
  resource-text: {resources: {a: b}}
  resource-null: {resources: {a: null}}
  resource-no-type: {resources: {a: {properties: {}}}}
  resource-unknown-key: {resources: {a: {type: "OS::Heat::None", property: {}}}}
  resource-unknown-type: {resources: {a: {type: "OS::Heat::Valeu"}}}
  resource-computed-type: {parameters: {t: {type: string, default: "OS::Heat::None"}}, resources: {a: {type: {get_param: t}}}}
  resource-slash: {resources: {a/b: {type: "OS::Heat::None"}}}
  resource-odd-name: {resources: {"a.b c-é": {type: "OS::Heat::Value", properties: {value: 1}}}, value: {get_attr: ["a.b c-é", value]}}
  resource-named-as-parameter: {parameters: {a: {type: string, default: b}}, resources: {a: {type: "OS::Heat::None"}}}
  properties-list: {resources: {a: {type: "OS::Heat::RandomString", properties: []}}}
  properties-null:
    resources: {a: {type: "OS::Heat::RandomString", properties: null}}
    differs: An empty section of a resource is as good as none.
    ours: {outputs: {}}
  properties-computed:
    parameters: {p: {type: json, default: {value: 5}}}
    resources: {a: {type: "OS::Heat::Value", properties: {get_param: p}}}
    value: {get_attr: [a, value]}
    differs: A function may stand for all the properties.
    ours: {outputs: {o: 5}}
  metadata-text: {resources: {a: {type: "OS::Heat::None", metadata: text}}}
  description: {resources: {a: {type: "OS::Heat::None", description: text, metadata: {a: b}}}}
  depends-on: {resources: {a: {type: "OS::Heat::None", depends_on: b}, b: {type: "OS::Heat::None", depends_on: [c]}, c: {type: "OS::Heat::None"}}}
  depends-on-missing: {resources: {a: {type: "OS::Heat::None", depends_on: b}}}
  depends-on-itself: {resources: {a: {type: "OS::Heat::None", depends_on: a}}}
  depends-on-number: {resources: {a: {type: "OS::Heat::None", depends_on: [1]}}}
  circle: {resources: {a: {type: "OS::Heat::Value", properties: {value: {get_resource: b}}}, b: {type: "OS::Heat::None", metadata: {a: {get_resource: a}}}}}
  policy-unknown: {resources: {a: {type: "OS::Heat::None", deletion_policy: Keep}}}
  policy-computed: {parameters: {p: {type: string, default: Retain}}, resources: {a: {type: "OS::Heat::RandomString", deletion_policy: {get_param: p}}}}
  policy-snapshot: {resources: {a: {type: "OS::Heat::RandomString", deletion_policy: Snapshot}}}
  update-policy-unknown: {resources: {a: {type: "OS::Heat::RandomString", update_policy: {rolling_update: {}}}}}
  output-no-value: {outputs: {o: {description: a}}}
  output-null: {outputs: {o: {value: null, description: a}}}
  output-text: {outputs: {o: text}}
  output-unknown-key: {outputs: {o: {value: 1, label: a}}}
  output-missing-resource: {value: {get_resource: a}}
  output-missing-attribute: {resources: {a: {type: "OS::Heat::Value", properties: {value: 1}}}, value: {get_attr: [a, valeu]}}
  output-attribute-of-missing-resource: {value: {get_attr: [a, value]}}
  attribute-text: {value: {get_attr: a}}
  property-missing-parameter: {resources: {a: {type: "OS::Heat::Value", properties: {value: {get_param: p}}}}}
  property-faulty-function: {resources: {a: {type: "OS::Heat::Value", properties: {value: {list_join: [",", [1]]}}}}}
  property-faulty-later:
    resources:
      a: {type: "OS::Heat::Value", properties: {value: 1}}
      b: {type: "OS::Heat::Value", properties: {value: {list_join: [",", [{get_attr: [a, value]}]]}}}
