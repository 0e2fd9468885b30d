base:
  heat_template_version: "2021-04-16"
  outputs: {o: {value: {get_param: p}}}
cases:
  string: {parameters: {p: {type: string, label: P, description: text}}, given: {p: " a,b "}}
  string-empty: {parameters: {p: {type: string, default: a}}, given: {p: ""}}
  string-from-number: {parameters: {p: {type: string, default: 1.50}}}
  string-from-boolean: {parameters: {p: {type: string, default: true}}}
  string-from-list: {parameters: {p: {type: string, default: [a, 1]}}}
  number: {parameters: {p: {type: number}}, given: {p: "007"}}
  number-fraction: {parameters: {p: {type: number}}, given: {p: "-1.50"}}
  number-exponent: {parameters: {p: {type: number}}, given: {p: "1e3"}}
  number-zero-default: {parameters: {p: {type: number, default: 0}}}
  number-word: {parameters: {p: {type: number}}, given: {p: many}}
  number-empty: {parameters: {p: {type: number}}, given: {p: ""}}
  number-list: {parameters: {p: {type: number, default: [1]}}}
  number-bad-default-unused: {parameters: {p: {type: number, default: many}}, given: {p: "1"}}
  boolean-yes: {parameters: {p: {type: boolean}}, given: {p: "YES"}}
  boolean-off: {parameters: {p: {type: boolean}}, given: {p: "off"}}
  boolean-one: {parameters: {p: {type: boolean, default: 1}}}
  boolean-false-default: {parameters: {p: {type: boolean, default: false}}}
  boolean-word: {parameters: {p: {type: boolean}}, given: {p: maybe}}
  list: {parameters: {p: {type: comma_delimited_list}}, given: {p: "a, b,,c"}}
  list-empty: {parameters: {p: {type: comma_delimited_list, default: ""}}}
  list-of-scalars: {parameters: {p: {type: comma_delimited_list, default: [1, true, "a,b", null, {a: b}]}}}
  list-number: {parameters: {p: {type: comma_delimited_list, default: 5}}}
  list-map: {parameters: {p: {type: comma_delimited_list, default: {a: b}}}}
  json: {parameters: {p: {type: json}}, given: {p: '{"a": [1, null]}'}}
  json-list: {parameters: {p: {type: json, default: [1]}}}
  json-scalar: {parameters: {p: {type: json}}, given: {p: "5"}}
  json-empty: {parameters: {p: {type: json, default: ""}}}
  json-broken: {parameters: {p: {type: json}}, given: {p: "{a: 1}"}}
  json-holds-no-function: {parameters: {p: {type: json, default: {get_param: q}}}}
  hidden: {parameters: {p: {type: string, hidden: true, immutable: true}}, given: {p: a}}
  hidden-path: {parameters: {p: {type: json, hidden: true, default: {a: [b]}}}, value: {list_join: ["", {get_param: [p, a]}]}}
  no-value: {parameters: {p: {type: string}}}
  null-default: {parameters: {p: {type: string, default: null}}}
  unknown-given: {parameters: {p: {type: string, default: a}}, given: {q: b}}
  no-type: {parameters: {p: {default: a}}}
  unknown-type: {parameters: {p: {type: String, default: a}}}
  unknown-key: {parameters: {p: {type: string, default: a, required: true}}}
  not-a-map: {parameters: {p: string}}
  tags-text: {parameters: {p: {type: string, default: a, tags: a}}}
  range: {parameters: {p: {type: number, constraints: [range: {min: 1, max: "2.5"}]}}, given: {p: "2.5"}}
  range-low: {parameters: {p: {type: number, constraints: [range: {min: 1}]}}, given: {p: "0"}}
  range-high: {parameters: {p: {type: number, constraints: [{range: {max: 0}, description: Too many.}]}}, given: {p: "1"}}
  range-default-unused: {parameters: {p: {type: number, default: 0, constraints: [range: {min: 1}]}}, given: {p: "1"}}
  range-empty: {parameters: {p: {type: number, default: 1, constraints: [range: {}]}}}
  range-word: {parameters: {p: {type: number, default: 1, constraints: [range: {min: a}]}}}
  range-other-key: {parameters: {p: {type: number, default: 1, constraints: [range: {min: 0, step: 1}]}}}
  range-on-string: {parameters: {p: {type: string, default: "1", constraints: [range: {min: 0}]}}}
  length: {parameters: {p: {type: string, default: éé, constraints: [length: {min: 2, max: 2}]}}}
  length-short: {parameters: {p: {type: string, constraints: [length: {min: 2}]}}, given: {p: a}}
  length-list: {parameters: {p: {type: comma_delimited_list, default: "aaa,bbb", constraints: [length: {max: 2}]}}}
  length-list-long: {parameters: {p: {type: comma_delimited_list, constraints: [length: {max: 2}]}}, given: {p: "a,b,c"}}
  length-json: {parameters: {p: {type: json, constraints: [length: {max: 1}]}}, given: {p: '{"a": 1, "b": 2}'}}
  length-fraction: {parameters: {p: {type: string, default: a, constraints: [length: {max: 1.5}]}}}
  length-on-number: {parameters: {p: {type: number, default: 1, constraints: [length: {max: 1}]}}}
  modulo: {parameters: {p: {type: number, default: 7, constraints: [modulo: {step: 2, offset: 1}]}}}
  modulo-misses: {parameters: {p: {type: number, constraints: [modulo: {step: 2, offset: 1}]}}, given: {p: "4"}}
  modulo-no-offset: {parameters: {p: {type: number, default: 4, constraints: [modulo: {step: 2}]}}}
  modulo-zero: {parameters: {p: {type: number, default: 4, constraints: [modulo: {step: 0, offset: 0}]}}}
  modulo-large-offset: {parameters: {p: {type: number, default: 4, constraints: [modulo: {step: 2, offset: 2}]}}}
  modulo-signs: {parameters: {p: {type: number, default: 4, constraints: [modulo: {step: 5, offset: -1}]}}}
  allowed: {parameters: {p: {type: string, constraints: [allowed_values: [1, 2]]}}, given: {p: "2"}}
  allowed-number: {parameters: {p: {type: number, default: 2.0, constraints: [allowed_values: ["1", "2"]]}}}
  allowed-boolean: {parameters: {p: {type: boolean, constraints: [allowed_values: [true]]}}, given: {p: "no"}}
  allowed-misses: {parameters: {p: {type: string, constraints: [allowed_values: [a]]}}, given: {p: A}}
  allowed-list: {parameters: {p: {type: comma_delimited_list, default: "b,a", constraints: [allowed_values: [a, b]]}}}
  allowed-list-misses: {parameters: {p: {type: comma_delimited_list, constraints: [allowed_values: [a, b]]}}, given: {p: "a,c"}}
  allowed-text: {parameters: {p: {type: string, default: a, constraints: [allowed_values: a]}}}
  allowed-on-json: {parameters: {p: {type: json, default: {}, constraints: [allowed_values: [{}]]}}}
  pattern: {parameters: {p: {type: string, default: Ab1, constraints: [allowed_pattern: "[A-Z]\\w+", length: {min: 3}]}}}
  pattern-prefix-only: {parameters: {p: {type: string, constraints: [allowed_pattern: "[a-z]+"]}}, given: {p: ab1}}
  pattern-first-match: {parameters: {p: {type: string, constraints: [allowed_pattern: "a|ab"]}}, given: {p: ab}}
  pattern-broken: {parameters: {p: {type: string, default: a, constraints: [allowed_pattern: "("]}}}
  pattern-on-number: {parameters: {p: {type: number, default: 1, constraints: [allowed_pattern: "1"]}}}
  constraints-map: {parameters: {p: {type: string, default: a, constraints: {length: {min: 1}}}}}
  constraint-empty: {parameters: {p: {type: string, default: a, constraints: [description: a]}}}
  constraint-unknown: {parameters: {p: {type: string, default: a, constraints: [size: 1]}}}
  constraint-two-in-one: {parameters: {p: {type: string, default: a, constraints: [{allowed_values: [b], length: {min: 1}}]}}}
  custom-unknown: {parameters: {p: {type: string, default: a, constraints: [custom_constraint: nova.flavour]}}}
  custom-good:
    parameters:
      p: {type: string, default: 10.0.0.1, constraints: [custom_constraint: ip_addr]}
      a: {type: string, default: "fd00::/64", constraints: [custom_constraint: net_cidr]}
      b: {type: string, default: 10.0.0.1, constraints: [custom_constraint: ip_or_cidr]}
      c: {type: string, default: "fa:16:3e:00:00:01", constraints: [custom_constraint: mac_addr]}
      d: {type: string, default: a.example, constraints: [custom_constraint: dns_name]}
      e: {type: string, default: example.org., constraints: [custom_constraint: dns_domain]}
      f: {type: string, default: host, constraints: [custom_constraint: rel_dns_name]}
      g: {type: string, default: "2020-01-02T03:04:05Z", constraints: [custom_constraint: iso_8601]}
      h: {type: string, default: "*/5 1-3 * * mon", constraints: [custom_constraint: cron_expression]}
      i: {type: string, default: UTC, constraints: [custom_constraint: timezone]}
      j: {type: string, default: "2999-01-01T00:00:00", constraints: [custom_constraint: expiration]}
      k: {type: string, default: "{}", constraints: [custom_constraint: json_string]}
  custom-ip: {parameters: {p: {type: string, default: 10.0.0.256, constraints: [custom_constraint: ip_addr]}}}
  custom-cidr: {parameters: {p: {type: string, default: 10.0.0.0, constraints: [custom_constraint: net_cidr]}}}
  custom-mac: {parameters: {p: {type: string, default: "fa:16:3e", constraints: [custom_constraint: mac_addr]}}}
  custom-dns-name: {parameters: {p: {type: string, default: -a, constraints: [custom_constraint: dns_name]}}}
  custom-dns-domain: {parameters: {p: {type: string, default: example.org, constraints: [custom_constraint: dns_domain]}}}
  custom-time: {parameters: {p: {type: string, default: noon, constraints: [custom_constraint: iso_8601]}}}
  custom-cron: {parameters: {p: {type: string, default: "61 * * * *", constraints: [custom_constraint: cron_expression]}}}
  custom-zone: {parameters: {p: {type: string, default: Mars/Base, constraints: [custom_constraint: timezone]}}}
  custom-expired: {parameters: {p: {type: string, default: "2001-01-01T00:00:00", constraints: [custom_constraint: expiration]}}}
  custom-default-unused: {parameters: {p: {type: string, default: a, constraints: [custom_constraint: ip_addr]}}, given: {p: "::1"}}
  cloud-has-them:
    parameters:
      p: {type: string, default: m1.small, constraints: [custom_constraint: nova.flavor]}
      a: {type: string, default: cirros, constraints: [custom_constraint: glance.image]}
      b: {type: string, default: public, constraints: [custom_constraint: neutron.network]}
      c: {type: string, default: "", constraints: [custom_constraint: nova.keypair]}
  cloud-lacks-flavor: {parameters: {p: {type: string, default: absent, constraints: [custom_constraint: nova.flavor]}}}
  cloud-lacks-image: {parameters: {p: {type: string, default: absent, constraints: [custom_constraint: glance.image]}}}
  cloud-lacks-key: {parameters: {p: {type: string, default: absent, constraints: [custom_constraint: nova.keypair]}}}
  cloud-lacks-network: {parameters: {p: {type: string, default: absent, constraints: [custom_constraint: neutron.network]}}}
  cloud-lacks-volume: {parameters: {p: {type: string, default: absent, constraints: [custom_constraint: cinder.volume]}}}
  groups: {parameters: &one {p: {type: string, default: a}}, parameter_groups: [{label: A, description: B, parameters: [p]}]}
  groups-twice: {parameters: *one, parameter_groups: [{parameters: [p]}, {parameters: [p]}]}
  groups-unknown: {parameters: *one, parameter_groups: [{parameters: [q]}]}
  groups-no-parameters: {parameters: *one, parameter_groups: [{label: A}]}
  groups-map: {parameters: *one, parameter_groups: {parameters: [p]}}
