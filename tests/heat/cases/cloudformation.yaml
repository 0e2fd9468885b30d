base:
  AWSTemplateFormatVersion: "2010-09-09"
  Parameters:
    Size: {Type: String, Default: small}
    Names: {Type: CommaDelimitedList, Default: "a,b"}
  Mappings:
    Sizes: {small: {Disk: 10, Tags: [x]}, large: {Disk: 50}}
cases:
  ref: {value: [{Ref: Size}, {Ref: Names}]}
  ref-pseudo: {value: [{Ref: "AWS::StackName"}, {Ref: "AWS::StackId"}, {Ref: "AWS::Region"}]}
  ref-missing: {value: {Ref: Absent}}
  ref-missing-in-resource: {Resources: {V: {Type: "OS::Heat::Value", Properties: {value: {Ref: Absent}}}}}
  resources:
    Resources:
      A: {Type: "OS::Heat::Value", Properties: {value: {"Fn::GetAtt": [B, value]}}, DependsOn: B, DeletionPolicy: Retain}
      B: {Type: "OS::Heat::Value", Properties: {value: {Ref: Size}}, Metadata: {a: b}}
    value: [{"Fn::GetAtt": [A, value]}, {Ref: B}]
  attribute-path: {Resources: {V: {Type: "OS::Heat::Value", Properties: {value: [a]}}}, value: {"Fn::GetAtt": [V, value, 0]}}
  other-keys: {Resources: {N: {Type: "OS::Heat::None", Version: 1}}, Outputs: {o: {Value: 1, Export: a}}}
  no-type: {Resources: {N: {Properties: {}}}}
  unknown-section: {Metadata: {}}
  hot-functions-are-data: {value: {get_param: Size}}
  find: {value: [{"Fn::FindInMap": [Sizes, {Ref: Size}, Disk]}, {"Fn::FindInMap": [Sizes, small, Tags]}]}
  find-misses: {value: {"Fn::FindInMap": [Sizes, huge, Disk]}}
  find-two-arguments: {value: {"Fn::FindInMap": [Sizes, small]}}
  join: {value: {"Fn::Join": ["-", {Ref: Names}]}}
  join-number: {value: {"Fn::Join": ["-", [1]]}}
  split: {value: {"Fn::Split": [",", "a,b"]}}
  split-null: {value: {"Fn::Split": [",", null]}}
  select: {value: [{"Fn::Select": ["1", {Ref: Names}]}, {"Fn::Select": [5, [a]]}, {"Fn::Select": [a, {a: 1, b: 2}]}, {"Fn::Select": [c, {a: 1, b: 2}]}]}
  select-text: {value: [{"Fn::Select": [a, '{"a": 1}']}, {"Fn::Select": [0, ""]}, {"Fn::Select": [0, null]}]}
  select-not-json: {value: {"Fn::Select": [0, abc]}}
  select-word: {value: {"Fn::Select": [a, [b]]}}
  select-number-from-map: {value: {"Fn::Select": [0, {a: 1, b: 2}]}}
  replace: {value: {"Fn::Replace": [{$a: {Ref: Size}, $b: 2}, $a $b]}}
  replace-map: {value: {"Fn::Replace": {a: b, c: d}}}
  replace-text-for-map: {value: {"Fn::Replace": [a, b]}}
  base64: {value: {"Fn::Base64": {Ref: Size}}}
  base64-list: {value: {"Fn::Base64": [a]}}
  members: {value: {"Fn::MemberListToMap": [Name, Value, [.member.0.Name=a, .member.0.Value=b=c, .member.1.Name=d]]}}
  members-number: {value: {"Fn::MemberListToMap": [Name, Value, [1]]}}
  zones: {value: {"Fn::GetAZs": ""}}
  conditions:
    Conditions:
      Small: {"Fn::Equals": [{"Fn::FindInMap": [Sizes, {Ref: Size}, Disk]}, 10]}
      Large: {"Fn::Not": [Small]}
      Both: {"Fn::And": [Small, Large]}
      Either: {"Fn::Or": [Large, {"Fn::Equals": [a, a]}]}
    Resources: {T: {Type: "OS::Heat::TestResource", Condition: Large, Properties: {fail: true}}}
    Outputs: {p: {Value: 1, Condition: Both}}
    value: [{"Fn::If": [Small, a, b]}, {"Fn::If": [Either, a, b]}]
  not-text: {Conditions: {A: true, B: {"Fn::Not": A}}}
  condition-key: {Conditions: {A: true, B: {"Fn::Not": [{Condition: A}]}}, value: {"Fn::If": [B, a, b]}}
  if-two-arguments: {Conditions: {A: true}, value: {"Fn::If": [A, a]}}
  parameter-types:
    Parameters: {N: {Type: Number, Default: "2", MinValue: "1", MaxValue: 2}, J: {Type: Json, Default: '{"a": 1}'}, B: {Type: Boolean, Default: "True", NoEcho: "true"}}
    value: [{Ref: N}, {Ref: J}, {Ref: B}]
  parameter-rules: {Parameters: {P: {Type: String, MinLength: "1", MaxLength: 2, AllowedPattern: "[a-z]*", AllowedValues: [ab], ConstraintDescription: Two.}}, given: {P: ab}}
  parameter-too-long: {Parameters: {P: {Type: String, MaxLength: 2}}, given: {P: abc}}
  parameter-too-high: {Parameters: {P: {Type: Number, MaxValue: 2}}, given: {P: "3"}}
  parameter-not-allowed: {Parameters: {P: {Type: String, AllowedValues: [a]}}, given: {P: b}}
  parameter-pattern: {Parameters: {P: {Type: String, AllowedPattern: "[a-z]"}}, given: {P: "1"}}
  parameter-aws-type: {Parameters: {P: {Type: "List<Number>", Default: "1"}}}
  heat-format: {text: "HeatTemplateFormatVersion: '2012-12-12'\nOutputs: {o: {Value: [{'Fn::Split': [',', 'a,b']}, {'Fn::If': [a, b, c]}]}}"}
  heat-format-conditions: {text: "HeatTemplateFormatVersion: '2012-12-12'\nConditions: {A: true}"}
  unknown-version: {AWSTemplateFormatVersion: "2012-12-12"}
  facade:
    files: {child.template: {HeatTemplateFormatVersion: "2012-12-12", Outputs: {o: {Value: [{"Fn::ResourceFacade": Metadata}, {"Fn::ResourceFacade": DeletionPolicy}]}}}}
    Resources: {C: {Type: child.template, Metadata: {a: {Ref: Size}}}}
    value: {"Fn::GetAtt": [C, o]}
