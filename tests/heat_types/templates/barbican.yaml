heat_template_version: 2021-04-16

resources:
  text:
    type: OS::Barbican::Secret
    properties: {name: text, payload: " not-a-real-key\n", expiration: "2090-01-01T00:00:00"}
  binary:
    type: OS::Barbican::Secret
    properties:
      name: binary
      payload: bm90LWEtcmVhbC1vbmU=
      payload_content_type: application/octet-stream
      payload_content_encoding: base64
      secret_type: symmetric
      algorithm: aes
      bit_length: 128
      mode: cbc
  generic:
    type: OS::Barbican::GenericContainer
    properties:
      name: generic
      secrets: [{name: Text, ref: {get_resource: text}}]
  rsa:
    type: OS::Barbican::RSAContainer
    properties: {name: rsa, public_key_ref: {get_resource: text}, private_key_ref: {get_resource: binary}}
  certificate:
    type: OS::Barbican::CertificateContainer
    properties: {name: certificate, certificate_ref: {get_resource: text}}
  order:
    type: OS::Barbican::Order
    properties: {name: order, type: key, algorithm: aes, bit_length: 256}

outputs:
  # The URLs begin with the cloud's own address.
  secret: {value: {str_split: [/v1/, {get_resource: text}, 1]}}
  container: {value: {str_split: [/v1/, {get_resource: rsa}, 1]}}
  container_ref: {value: {str_split: [/v1/, {get_attr: [rsa, container_ref]}, 1]}}
  secret_refs: {value: {str_split: [/v1/, {get_attr: [generic, secret_refs, text]}, 1]}}
  order: {value: {str_split: [/v1/, {get_resource: order}, 1]}}
  order_ref: {value: {str_split: [/v1/, {get_attr: [order, order_ref]}, 1]}}
  secret_ref: {value: {str_split: [/v1/, {get_attr: [order, secret_ref]}, 1]}}
  statuses: {value: [{get_attr: [text, status]}, {get_attr: [generic, status]}, {get_attr: [order, status]}]}
  consumers: {value: {get_attr: [certificate, consumers]}}
  text: {value: {get_attr: [text, decrypted_payload]}}
  binary: {value: {get_attr: [binary, decrypted_payload]}}
