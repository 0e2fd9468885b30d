base:
  heat_template_version: "2013-05-23"
  parameters: {word: {type: string, default: pear}}
cases:
  # Each of these has every function once, to show which the version takes as plain data.
  "2013-05-23": &all
    value:
      - {digest: [md5, a]}
      - {repeat: {for_each: {X: [a, b], Y: [c, d]}, template: XY, permutations: false}}
      - {str_split: [",", "a,b"]}
      - {map_merge: [{a: 1}]}
      - {map_replace: [{a: 1}, {keys: {a: b}}]}
      - {yaql: {expression: "1 + 1"}}
      - {if: [true, a, b]}
      - {filter: [[a], [a, b]]}
      - {str_replace_strict: {template: a, params: {a: b}}}
      - {str_replace_vstrict: {template: a, params: {a: b}}}
      - {make_url: {host: h}}
      - {list_concat: [[a], [a]]}
      - {list_concat_unique: [[a], [a]]}
      - {contains: [a, [a]]}
      - {"Fn::FindInMap": [a, b, c]}
      - {"Fn::GetAtt": [a, b]}
  "2014-10-16": {<<: *all, version: "2014-10-16"}
  "2015-04-30": {<<: *all, version: "2015-04-30"}
  "2015-10-15": {<<: *all, version: "2015-10-15"}
  "2016-04-08": {<<: *all, version: "2016-04-08"}
  "2016-10-14": {<<: *all, version: "2016-10-14"}
  "2017-02-24": {<<: *all, version: "2017-02-24"}
  "2017-09-01": {<<: *all, version: "2017-09-01"}
  "2018-03-02": {<<: *all, version: "2018-03-02"}
  "2018-08-31": {<<: *all, version: "2018-08-31"}
  "2021-04-16": {<<: *all, version: "2021-04-16"}
  newton: {<<: *all, version: newton}
  ocata: {<<: *all, version: ocata}
  pike: {<<: *all, version: pike}
  queens: {<<: *all, version: queens}
  rocky: {<<: *all, version: rocky}
  wallaby: {<<: *all, version: wallaby}
  unknown-date: {version: "2019-01-01"}
  unknown-release: {version: mitaka}
  number: {version: 2013}
  two-versions: {AWSTemplateFormatVersion: "2010-09-09"}
  unknown-section: {resource: {}}
  mappings-in-hot: {Mappings: {}}
  old-functions: {value: [{Ref: word}, {"Fn::Join": ["-", [a, b]]}, {"Fn::Split": [",", "a,b"]}, {"Fn::Base64": a}, {"Fn::Replace": [{a: b}, a]}, {"Fn::Select": [0, [a]]}]}
  ref-removed: {version: "2014-10-16", value: {Ref: word}}
  join-removed: {version: "2014-10-16", value: {"Fn::Join": ["-", [a]]}}
  base64-removed: {version: wallaby, value: {"Fn::Base64": a}}
  select-stays: {version: "2015-04-30", value: {"Fn::Select": [1, [a, b]]}}
  select-removed: {version: "2015-10-15", value: {"Fn::Select": [1, [a, b]]}}
  early-join-several: {version: "2015-04-30", value: {list_join: [",", [a], [b]]}}
  early-join-structures: {version: "2015-04-30", value: {list_join: [",", [[a]]]}}
  early-join-null: {value: [{list_join: [",", null]}, {list_join: [",", [a, null]]}]}
  early-replace-structures: {version: "2015-04-30", value: {str_replace: {template: a, params: {a: [b]}}}}
  early-repeat-map: {version: "2016-04-08", value: {repeat: {for_each: {X: {a: 1}}, template: X}}}
  early-all-attributes: {version: "2015-04-30", resources: {v: {type: "OS::Heat::Value", properties: {value: 1}}}, value: {get_attr: [v]}}
  early-attribute-path: {resources: {v: {type: "OS::Heat::Value", properties: {value: {a: [1]}}}}, value: {get_attr: [v, value, a, 0]}}
  early-group-path: &group-path
    resources: {g: {type: "OS::Heat::ResourceGroup", properties: {count: 2, resource_def: {type: "OS::Heat::Value", properties: {value: [a, b]}}}}}
    value: {get_attr: [g, value, 0]}
  later-group-path: {<<: *group-path, version: "2014-10-16"}
  early-conditions: {version: "2016-04-08", conditions: {c: true}}
  early-resource-condition: {version: "2016-04-08", resources: {n: {type: "OS::Heat::None", condition: true}}}
  early-output-condition: {version: "2016-04-08", outputs: {o: {value: 1, condition: true}}}
  early-external-id: {version: "2016-04-08", resources: {n: {type: "OS::Heat::None", external_id: a}}}
  early-lower-case-policy: {version: "2016-04-08", resources: {n: {type: "OS::Heat::None", deletion_policy: retain}}}
  lower-case-policy: {version: newton, resources: {n: {type: "OS::Heat::None", deletion_policy: retain}}}
  early-modulo: {version: newton, parameters: {n: {type: number, default: 2, constraints: [modulo: {step: 2, offset: 0}]}}}
  early-tags: {version: pike, parameters: {n: {type: number, default: 2, tags: [a]}}}
  tags: {version: queens, parameters: {n: {type: number, default: 2, tags: [a]}}}
  early-two-argument-if: {version: rocky, value: {if: [true, a]}}
  early-yaql-condition: {version: ocata, conditions: {c: {yaql: {expression: "true"}}}, value: {if: [c, a, b]}}
  early-contains-condition: {version: ocata, conditions: {c: {contains: [a, [a]]}}, value: {if: [c, a, b]}}
