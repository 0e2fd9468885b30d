base: {heat_template_version: "2021-04-16"}
cases:
  value: {resources: {r: {type: &value "OS::Heat::Value", properties: {value: {a: [1, {b: c}]}}}}, value: [{get_attr: [r]}, {get_attr: [r, value, a, 1, b]}, {get_resource: r}, {get_attr: [r, show]}]}
  value-path-misses: {resources: {r: {type: *value, properties: {value: {a: [1]}}}}, value: [{get_attr: [r, value, b]}, {get_attr: [r, value, a, 5]}, {get_attr: [r, value, a, "0"]}]}
  value-types:
    resources:
      a: {type: *value, properties: {type: string, value: 5}}
      b: {type: *value, properties: {type: number, value: "1.5"}}
      c: {type: *value, properties: {type: boolean, value: "TRUE"}}
      d: {type: *value, properties: {type: comma_delimited_list, value: [1]}}
      e: {type: *value, properties: {type: json, value: {a: 1}}}
      f: {type: *value, properties: {value: null}}
    value: [{get_attr: [a, value]}, {get_attr: [b, value]}, {get_attr: [c, value]}, {get_attr: [d, value]}, {get_attr: [e, value]}, {get_attr: [f, value]}]
  value-missing: {resources: {r: {type: *value}}}
  value-unknown-property: {resources: {r: {type: *value, properties: {value: 1, typ: string}}}}
  value-unknown-type: {resources: {r: {type: *value, properties: {value: 1, type: integer}}}}
  value-not-a-number: {resources: {r: {type: *value, properties: {value: a, type: number}}}}
  value-not-a-string: {resources: {r: {type: *value, properties: {value: 1.5, type: string}}}}
  value-not-a-boolean: {resources: {r: {type: *value, properties: {value: "yes", type: boolean}}}}
  value-not-a-list: {resources: {r: {type: *value, properties: {value: "a,b", type: comma_delimited_list}}}}
  value-not-a-map: {resources: {r: {type: *value, properties: {value: [a], type: json}}}}
  computed-names:
    parameters: {p: {type: string, default: r}}
    resources: {s: {type: *value, properties: {value: {get_attr: [{get_param: p}, {list_join: ["", [val, ue]]}]}}}, r: {type: *value, properties: {value: 1}}}
    value: {get_attr: [s, value]}
  none: {resources: {r: {type: "OS::Heat::None", properties: {any: {get_param: absent}}}}, value: [{get_attr: [r, any, path]}, {get_resource: r}]}
  none-missing-resource: {resources: {r: {type: "OS::Heat::None", properties: {any: {get_resource: absent}}}}}
  random:
    resources: {r: {type: &random "OS::Heat::RandomString"}}
    value: {yaql: {expression: "[$.data[0].matches('^[a-zA-Z0-9]{32}$'), $.data[0] = $.data[1]]", data: [{get_attr: [r, value]}, {get_resource: r}]}}
  random-sequences: {resources: {r: {type: *random, properties: {length: "4", character_classes: [], character_sequences: [{sequence: x}], salt: 1}}}, value: {get_attr: [r, value]}}
  random-classes:
    resources: {r: {type: *random, properties: {length: 300, character_classes: [{class: octdigits, min: 5}], character_sequences: [{sequence: "#", min: 2}]}}}
    value: {yaql: {expression: "$.data.matches('^[0-7#]{300}$')", data: {get_attr: [r, value]}}}
  random-sequence-adds-to-default:
    resources: {r: {type: *random, properties: {length: 300, character_sequences: [{sequence: "#"}]}}}
    value: {yaql: {expression: "$.data.matches('[a-z]')", data: {get_attr: [r, value]}}}
  random-old-sequence:
    resources: {r: {type: *random, properties: {length: 300, sequence: digits}}}
    value: {yaql: {expression: "$.data.matches('^[0-9]{300}$')", data: {get_attr: [r, value]}}}
  random-too-short: {resources: {r: {type: *random, properties: {length: 2, character_classes: [{class: digits, min: 3}]}}}}
  random-too-long: {resources: {r: {type: *random, properties: {length: 513}}}}
  random-unknown-class: {resources: {r: {type: *random, properties: {character_classes: [{class: signs}]}}}}
  delay: {resources: {r: {type: "OS::Heat::Delay", properties: {min_wait: 0, actions: [CREATE, DELETE]}}}, value: {get_resource: r}}
  delay-negative: {resources: {r: {type: "OS::Heat::Delay", properties: {min_wait: -1}}}}
  delay-unknown-action: {resources: {r: {type: "OS::Heat::Delay", properties: {actions: [UPDATE]}}}}
  test: {resources: {r: {type: "OS::Heat::TestResource", properties: {value: 5}}}, value: [{get_attr: [r]}, {get_resource: r}]}
  test-fails: {resources: {r: {type: "OS::Heat::TestResource", properties: {fail: true}}}}
  cloud-config:
    resources: {r: {type: "OS::Heat::CloudConfig", properties: {cloud_config: {timezone: UTC, runcmd: [[ls, -l], "echo 'é'"], write_files: [{permissions: "0644", content: "a\nb\n"}], off: "on"}}}}
    value: [{get_attr: [r, config]}, {get_resource: r}]
  cloud-config-empty: {resources: {r: {type: "OS::Heat::CloudConfig"}}, value: {get_attr: [r, config]}}
  cloud-config-text: {resources: {r: {type: "OS::Heat::CloudConfig", properties: {cloud_config: "a: b"}}}}
  software-config: {resources: {r: {type: "OS::Heat::SoftwareConfig", properties: {group: script, config: "#!/bin/sh\n", inputs: [{name: a, default: 1}], outputs: [{name: b}], options: {a: b}}}}, value: {get_attr: [r]}}
  software-config-nameless-input: {resources: {r: {type: "OS::Heat::SoftwareConfig", properties: {inputs: [{default: a}]}}}}
  structured-config: {resources: {r: {type: "OS::Heat::StructuredConfig", properties: {config: {a: {get_input: b}}}}}, value: {get_attr: [r, config]}}
  multipart:
    resources:
      a: {type: "OS::Heat::CloudConfig", properties: {cloud_config: {a: b}}}
      r: {type: &mime "OS::Heat::MultipartMime", properties: {parts: [{config: {get_resource: a}}, {config: "#!/bin/sh\n", subtype: x-shellscript}, {config: é, filename: note.txt}]}}
    value: {get_attr: [r, config]}
  multipart-in-multipart:
    resources:
      a: {type: *mime, properties: {parts: [{config: one, filename: a.sh, subtype: x-shellscript}, {config: two}]}}
      r: {type: *mime, properties: {parts: [{config: {get_resource: a}, type: multipart}, {config: three}]}}
    value: {get_attr: [r, config]}
  multipart-empty: {resources: {r: {type: *mime}}, value: {get_attr: [r, config]}}
  multipart-no-config: {resources: {r: {type: *mime, properties: {parts: [{filename: a}]}}}}
