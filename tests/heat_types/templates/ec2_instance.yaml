HeatTemplateFormatVersion: "2012-12-12"
Description: An instance with a group, tags, and volumes attached in both ways.
Resources:
  Net: {Type: "OS::Neutron::Net"}
  Subnet:
    Type: OS::Neutron::Subnet
    Properties: {network: {Ref: Net}, cidr: 10.13.0.0/24}
  Firewall:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: web traffic
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: "80", ToPort: "80", CidrIp: 192.0.2.0/24}
        - {IpProtocol: icmp, FromPort: "-1", ToPort: "-1", CidrIp: 192.0.2.0/24}
  Backend:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: behind the web tier
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: 5432, ToPort: 5432, SourceSecurityGroupId: {Ref: Firewall}}
      SecurityGroupEgress:
        - {IpProtocol: udp, FromPort: 53, ToPort: 53, CidrIp: 192.0.2.53/32}
  Data:
    Type: AWS::EC2::Volume
    Properties: {AvailabilityZone: nova, Size: 1, Tags: [{Key: use, Value: data}]}
  Logs:
    Type: AWS::EC2::Volume
    Properties: {AvailabilityZone: nova, Size: 2}
  Web:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: cirros
      InstanceType: m1.tiny
      SubnetId: {Ref: Subnet}
      SecurityGroups: [{Ref: Firewall}]
      Tags: [{Key: role, Value: web}]
      Volumes: [{Device: /dev/vdb, VolumeId: {Ref: Data}}]
      UserData: {"Fn::Base64": "#!/bin/sh\necho ready\n"}
  Mount:
    Type: AWS::EC2::VolumeAttachment
    Properties: {InstanceId: {Ref: Web}, VolumeId: {Ref: Logs}, Device: /dev/vdc}
Outputs:
  Group: {Value: {Ref: Firewall}}
  Zone: {Value: {"Fn::GetAtt": [Web, AvailabilityZone]}}
  PrivateIp: {Value: {"Fn::GetAtt": [Web, PrivateIp]}}
  PublicDnsName: {Value: {"Fn::GetAtt": [Web, PublicDnsName]}}
