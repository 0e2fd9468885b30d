base:
  heat_template_version: "2021-04-16"
  parameters:
    word: {type: string, default: pear}
    count: {type: number, default: 3}
    fruits: {type: comma_delimited_list, default: "fig,pear,plum"}
    tree: {type: json, default: {name: oak, rings: [1, 2, {year: 1999}], "7": seven, empty: null}}
files: {note.txt: "first\r\nsecond é\n"}
cases:
  param: {value: [{get_param: word}, {get_param: count}, {get_param: fruits}, {get_param: tree}]}
  param-in-a-list: {value: {get_param: [word]}}
  param-path: {value: {get_param: [tree, rings, 2, year]}}
  param-index-as-text: {value: {get_param: [fruits, "1"]}}
  param-negative-index: {value: {get_param: [fruits, -1]}}
  param-path-misses: {value: [{get_param: [tree, bark]}, {get_param: [fruits, 9]}, {get_param: [count, a]}, {get_param: [fruits, x]}]}
  param-path-null: {value: [{get_param: [tree, empty]}, {get_param: [tree, empty, a]}]}
  param-number-as-key: {value: [{get_param: [tree, 7]}, {get_param: [tree, "7"]}]}
  param-indexes-text: {value: {get_param: [word, 0]}}
  param-computed-path: {value: {get_param: [fruits, {get_param: [tree, rings, 0]}]}}
  param-computed-name: {value: {get_param: {list_join: ["", [wo, rd]]}}}
  param-missing: {value: {get_param: wrod}}
  param-empty-list: {value: {get_param: []}}
  param-map: {value: {get_param: {a: b}}}
  param-stack-name: {value: [{get_param: "OS::stack_name"}, {get_param: "OS::stack_id"}]}
  param-region: {value: {get_param: "OS::region"}}
  param-aws-name: {value: {get_param: "AWS::StackName"}}
  function-with-sibling: {value: {get_param: word, other: 1}}
  file: {value: {get_file: note.txt}}
  file-not-text: {value: {get_file: [note.txt]}}
  file-missing:
    value: {get_file: absent.txt}
    differs: Heat's client stops at a missing file before Heat sees the template.
    ours: {fails: true}
  replace: {value: {str_replace: {template: "a $x and $x", params: {$x: {get_param: word}}}}}
  replace-longest-first: {value: {str_replace: {template: "$a $ab $abc", params: {$a: "1", $abc: "3", $ab: "2"}}}}
  replace-once: {value: {str_replace: {template: "aa b", params: {aa: b, b: aa}}}}
  replace-overlap: {value: {str_replace: {template: "abc", params: {bc: "2", ab: "1"}}}}
  replace-scalars: {value: {str_replace: {template: "A B C D.", params: {A: 1, B: 1.5, C: true, D: null}}}}
  replace-structures: {value: {str_replace: {template: "A B", params: {A: {z: 1, b: [é, null]}, B: []}}}}
  replace-unused: {value: {str_replace: {template: text, params: {other: x}}}}
  replace-empty-params: {value: {str_replace: {template: text, params: {}}}}
  replace-computed-params: {value: {str_replace: {template: name 7, params: {get_param: tree}}}}
  replace-extra-key: {value: {str_replace: {template: a, params: {a: b}, more: 1}}}
  replace-no-params: {value: {str_replace: {template: text}}}
  replace-null-params: {value: {str_replace: {template: text, params: null}}}
  replace-no-template: {value: {str_replace: {params: {a: b}}}}
  replace-list: {value: {str_replace: [a, b]}}
  replace-template-number: {value: {str_replace: {template: 5, params: {a: b}}}}
  replace-params-computed-list: {value: {str_replace: {template: a, params: {get_param: fruits}}}}
  replace-empty-name: {value: {str_replace: {template: a, params: {"": b}}}}
  strict: {value: {str_replace_strict: {template: "a b", params: {a: "", b: 2}}}}
  strict-unused: {value: {str_replace_strict: {template: a, params: {a: x, b: y}}}}
  strict-shadowed: {value: {str_replace_strict: {template: ab, params: {ab: x, b: y}}}}
  vstrict: {value: {str_replace_vstrict: {template: "a b c", params: {a: 0, b: false, c: [1]}}}}
  vstrict-empty: {value: {str_replace_vstrict: {template: a, params: {a: ""}}}}
  vstrict-null: {value: {str_replace_vstrict: {template: a, params: {a: null}}}}
  vstrict-empty-list: {value: {str_replace_vstrict: {template: a, params: {a: []}}}}
  vstrict-unused: {value: {str_replace_vstrict: {template: a, params: {b: c}}}}
  join: {value: {list_join: [", ", {get_param: fruits}]}}
  join-several: {value: {list_join: ["-", [a], [], null, "", [b, c]]}}
  join-structures: {value: {list_join: ["|", [{b: 1, a: 2}, [x], null, z]]}}
  join-number: {value: {list_join: [",", [a, 1]]}}
  join-text: {value: {list_join: [",", abc]}}
  join-map: {value: {list_join: [",", {a: b}]}}
  join-separator-number: {value: {list_join: [1, [a, b]]}}
  join-no-list: {value: {list_join: [","]}}
  join-computed-arguments: {value: {list_join: {get_param: fruits}}}
  split: {value: {str_split: [",", "a,,b"]}}
  split-index: {value: [{str_split: ["::", "a::b", 1]}, {str_split: [",", "a,b", "0"]}, {str_split: [",", "a,b", -1]}]}
  split-empty: {value: {str_split: [",", ""]}}
  split-null: {value: {str_split: [",", null]}}
  split-on-blanks: {value: {str_split: [null, " a  b"]}}
  split-index-too-high: {value: {str_split: [",", "a,b", 2]}}
  split-index-word: {value: {str_split: [",", "a,b", x]}}
  split-empty-separator: {value: {str_split: ["", ab]}}
  split-number: {value: {str_split: [",", 12]}}
  split-text: {value: {str_split: "a,b"}}
  split-one-argument: {value: {str_split: [","]}}
  digest: {value: [{digest: [md5, a]}, {digest: [sha1, a]}, {digest: [sha256, é]}, {digest: [SHA512, ""]}]}
  digest-algorithm: {value: {digest: [rot13, a]}}
  digest-number: {value: {digest: [md5, 1]}}
  digest-one-argument: {value: {digest: [md5]}}
  digest-beyond-latin: {value: {digest: [md5, €]}}
  merge: {value: {map_merge: [{a: 1, b: {x: 1}}, null, {b: {y: 2}}, {}]}}
  merge-nothing: {value: {map_merge: []}}
  merge-list: {value: {map_merge: [{a: 1}, [b]]}}
  merge-map: {value: {map_merge: {a: 1, b: 2}}}
  merge-computed: {value: {map_merge: {repeat: {for_each: {K: {get_param: fruits}}, template: {K: K-tree}}}}}
  map-replace: {value: {map_replace: [{a: x, b: y, c: [x]}, {keys: {a: d, z: q}, values: {x: [1], y: null}}]}}
  map-replace-nulls: {value: [{map_replace: [null, {}]}, {map_replace: [{a: b}, null]}, {map_replace: [{a: b}, {keys: null}]}]}
  map-replace-same-key: {value: {map_replace: [{a: 1}, {keys: {a: a}}]}}
  map-replace-collides: {value: {map_replace: [{a: 1, b: 2}, {keys: {a: b}}]}}
  map-replace-collides-later: {value: {map_replace: [{a: 1, b: 2}, {keys: {a: c, b: c}}]}}
  map-replace-other-key: {value: {map_replace: [{a: 1}, {names: {}}]}}
  map-replace-one-argument: {value: {map_replace: [{a: 1}]}}
  repeat: {value: {repeat: {for_each: {<f>: {get_param: fruits}}, template: {name: a <f>, n: 1, <f>: [<f>]}}}}
  repeat-product: {value: {repeat: {for_each: {Y: ["1", "2"], X: [a, b]}, template: X-Y}}}
  repeat-pairs: {value: {repeat: {for_each: {X: [a, b], Y: ["1", "2"]}, template: X-Y, permutations: false}}}
  repeat-pairs-unequal: {value: {repeat: {for_each: {X: [a, b], Y: ["1"]}, template: X-Y, permutations: false}}}
  repeat-pairs-null: {value: {repeat: {for_each: {X: [a, b], Y: null}, template: X-Y, permutations: false}}}
  repeat-pairs-map: {value: {repeat: {for_each: {X: {a: 1}}, template: X, permutations: false}}}
  repeat-permutations-text: {value: {repeat: {for_each: {X: [a]}, template: X, permutations: "false"}}}
  repeat-map-keys: {value: {repeat: {for_each: {X: {a: 1, b: 2}}, template: X}}}
  repeat-in-turn: {value: {repeat: {for_each: {X: [Y], Y: [z]}, template: X}}}
  repeat-empty: {value: [{repeat: {for_each: {X: []}, template: X}}, {repeat: {for_each: {X: null}, template: X}}]}
  repeat-numbers: {value: {repeat: {for_each: {X: [1, 2]}, template: X}}}
  repeat-text: {value: {repeat: {for_each: {X: abc}, template: X}}}
  repeat-nothing: {value: {repeat: {for_each: {}, template: X}}}
  repeat-list: {value: {repeat: {for_each: [a], template: X}}}
  repeat-no-template: {value: {repeat: {for_each: {X: [a]}}}}
  repeat-evaluates-first: {value: {repeat: {for_each: {X: [name]}, template: {get_param: [tree, X]}}}}
  filter: {value: {filter: [[1, null, {a: b}], [1, 2, null, {a: b}, "1"]]}}
  filter-empty: {value: [{filter: [[], [1]]}, {filter: [null, [1]]}, {filter: [[1], null]}, {filter: [[1], ""]}]}
  filter-text: {value: {filter: [[a], abc]}}
  filter-values-text: {value: {filter: [a, [a]]}}
  filter-three-arguments: {value: {filter: [[a], [a], [a]]}}
  concat: {value: {list_concat: [[a, [b]], null, {get_param: fruits}, [a]]}}
  concat-text: {value: {list_concat: [[a], b]}}
  concat-map: {value: {list_concat: {a: 1, b: 2}}}
  concat-unique: {value: {list_concat_unique: [[b, a, b], [{x: 1}, a, {x: 1}, 1, "1"]]}}
  concat-unique-text: {value: {list_concat_unique: abc}}
  contains: {value: [{contains: [pear, {get_param: fruits}]}, {contains: [1, ["1"]]}, {contains: [ea, pear]}]}
  contains-map: {value: {contains: [a, {a: 1, b: 2}]}}
  contains-null: {value: {contains: [a, null]}}
  contains-one-argument: {value: {contains: [a]}}
  url: {value: {make_url: {scheme: https, username: "a@b", password: "p/w:", host: example.org, port: 8443, path: a b/c, query: {q: a b&/, n: 1}, fragment: "x y"}}}
  url-ipv6: {value: [{make_url: {scheme: http, host: "::1", port: "80"}}, {make_url: {host: "[::1]"}}]}
  url-parts: {value: [{make_url: {}}, {make_url: {path: /a}}, {make_url: {scheme: file, path: /a}}, {make_url: {password: p, host: h}}]}
  url-computed-port: {value: {make_url: {host: h, port: {get_param: count}}}}
  url-port-range: {value: {make_url: {host: h, port: 65536}}}
  url-port-word: {value: {make_url: {host: h, port: {get_param: word}}}}
  url-unknown-part: {value: {make_url: {hots: h}}}
  url-scheme-colon: {value: {make_url: {scheme: "http:", host: h}}}
  url-host-number: {value: {make_url: {host: 1}}}
  url-query-text: {value: {make_url: {query: a=b}}}
  yaql: {value: {yaql: {expression: "$.data.numbers.where($ > 1).select($ * 2)", data: {numbers: [1, 2, 3]}}}}
  yaql-no-data: {value: {yaql: {expression: "dict(a => 1 + 2, b => 7 / 2, c => $.data)"}}}
  yaql-computed: {value: {yaql: {expression: {list_join: [., [$.data, toUpper()]]}, data: {get_param: word}}}}
  yaql-syntax: {value: {yaql: {expression: "$.data.(", data: {}}}}
  yaql-fails: {value: {yaql: {expression: "$.data.nothing()", data: {}}}}
  yaql-endless: {value: {yaql: {expression: "sequence().toList()"}}}
  yaql-extra-key: {value: {yaql: {expression: "1", datum: {}}}}
  yaql-number: {value: {yaql: {expression: 1}}}
  facade-at-the-top: {value: {resource_facade: metadata}}
  facade-unknown: {value: {resource_facade: properties}}
  equals-is-data: {value: {equals: [1, 1]}}
