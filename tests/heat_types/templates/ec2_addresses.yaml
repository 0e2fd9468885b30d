HeatTemplateFormatVersion: "2012-12-12"
Description: Elastic IPs bound in each way, to instances on a subnet and on a port.
Resources:
  Net: {Type: "OS::Neutron::Net"}
  Subnet:
    Type: OS::Neutron::Subnet
    Properties: {network: {Ref: Net}, cidr: 10.12.0.0/24}
  Router:
    Type: OS::Neutron::Router
    Properties: {external_gateway_info: {network: public}}
  Interface:
    Type: OS::Neutron::RouterInterface
    Properties: {router: {Ref: Router}, subnet: {Ref: Subnet}}
  Port:
    Type: OS::Neutron::Port
    Properties: {network: {Ref: Net}}
  Spare:
    Type: OS::Neutron::Port
    Properties: {network: {Ref: Net}}
  OnSubnet:
    Type: AWS::EC2::Instance
    DependsOn: Interface
    Properties: {ImageId: cirros, InstanceType: m1.tiny, SubnetId: {Ref: Subnet}}
  OnPort:
    Type: AWS::EC2::Instance
    DependsOn: Interface
    Properties:
      ImageId: cirros
      InstanceType: m1.tiny
      NetworkInterfaces: [{NetworkInterfaceId: {Ref: Port}, DeviceIndex: "0"}]
  Inline:
    Type: AWS::EC2::EIP
    Properties: {InstanceId: {Ref: OnSubnet}}
  ByAddress: {Type: "AWS::EC2::EIP"}
  ByAddressLink:
    Type: AWS::EC2::EIPAssociation
    Properties: {EIP: {Ref: ByAddress}, InstanceId: {Ref: OnPort}}
  Free:
    Type: AWS::EC2::EIP
    Properties: {Domain: vpc}
  ById: {Type: "OS::Nova::FloatingIP"}
  ByIdLink:
    Type: AWS::EC2::EIPAssociation
    DependsOn: Interface
    Properties: {AllocationId: {Ref: ById}, InstanceId: {Ref: OnPort}, NetworkInterfaceId: {Ref: Spare}}
Outputs:
  Address: {Value: {Ref: Inline}}
  Allocation: {Value: {"Fn::GetAtt": [Free, AllocationId]}}
  PublicIp: {Value: {"Fn::GetAtt": [OnSubnet, PublicIp]}}
