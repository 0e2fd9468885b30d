heat_template_version: 2021-04-16
resources:
  site:
    type: OS::Swift::Container
    properties:
      X-Container-Read: ".r:*, .rlistings"
      X-Container-Write: "project:user"
      X-Container-Meta: {Web-Index: index.html, Copies: 3, Public: true}
      PurgeOnDelete: true
  bucket:
    type: AWS::S3::Bucket
    properties:
      AccessControl: PublicRead
      WebsiteConfiguration: {IndexDocument: index.html, ErrorDocument: error.html}
      Tags: [{Key: Team, Value: web}]
outputs:
  names: {value: [{get_resource: site}, {get_resource: bucket}]}
  counts: {value: [{get_attr: [site, ObjectCount]}, {get_attr: [site, BytesUsed]}]}
  headers:
    value:
      - {get_attr: [site, HeadContainer, x-container-read]}
      - {get_attr: [site, HeadContainer, x-container-write]}
      - {get_attr: [site, show, x-container-meta-web-index]}
  hosts: {value: [{get_attr: [site, DomainName]}, {get_attr: [bucket, DomainName]}]}
  paths:
    value:
      - {str_split: ["/v1/", {get_attr: [site, RootURL]}, 1]}
      - {str_split: ["/v1/", {get_attr: [site, WebsiteURL]}, 1]}
      - {str_split: ["/v1/", {get_attr: [bucket, WebsiteURL]}, 1]}
