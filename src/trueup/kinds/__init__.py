"""`KINDS`: every kind of object, by name. To add a kind, write its file and list it here."""

from trueup.kinds.compute.flavor import FLAVOR, FLAVOR_ACCESS
from trueup.kinds.compute.keypair import KEYPAIR
from trueup.kinds.compute.nic import NIC
from trueup.kinds.compute.server import SERVER
from trueup.kinds.compute.server_group import SERVER_GROUP
from trueup.kinds.compute.volume_attachment import ATTACHMENT
from trueup.kinds.dns.recordset import RECORDSET
from trueup.kinds.dns.zone import ZONE
from trueup.kinds.guests import GUEST_KINDS
from trueup.kinds.guests.configs import with_configs
from trueup.kinds.guests.mailbox import with_mailbox
from trueup.kinds.identity.assignments import GROUP_MEMBERSHIP, ROLE_ASSIGNMENT
from trueup.kinds.identity.credentials import APPLICATION_CREDENTIAL, EC2_CREDENTIAL
from trueup.kinds.identity.directory import GROUP, ROLE, USER
from trueup.kinds.identity.project import PROJECT
from trueup.kinds.image.image import IMAGE
from trueup.kinds.image.members import IMAGE_ACCEPTANCE, IMAGE_MEMBER
from trueup.kinds.key_manager.container import CONTAINER as SECRET_CONTAINER
from trueup.kinds.key_manager.order import ORDER
from trueup.kinds.key_manager.secret import SECRET
from trueup.kinds.load_balancer.balancer import OCTAVIA_KINDS, FormerVip
from trueup.kinds.local.local_file import LOCAL_FILE
from trueup.kinds.local.value import VALUE
from trueup.kinds.network.address_scope import ADDRESS_SCOPE
from trueup.kinds.network.floating_ip import BINDING, FLOATING_IP
from trueup.kinds.network.network import NETWORK
from trueup.kinds.network.policies import BANDWIDTH_LIMIT, QOS_POLICY, RBAC_POLICY
from trueup.kinds.network.port import PORT
from trueup.kinds.network.port_forwarding import PORT_FORWARDING
from trueup.kinds.network.port_groups import PORT_GROUPS
from trueup.kinds.network.router import GATEWAY, ROUTE, ROUTER, ROUTER_INTERFACE
from trueup.kinds.network.security_group import RULE, SECURITY_GROUP
from trueup.kinds.network.subnet import SUBNET
from trueup.kinds.network.subnetpool import SUBNETPOOL
from trueup.kinds.network.trunk import SUBPORT, TRUNK
from trueup.kinds.object_store.account import ACCOUNT_METADATA
from trueup.kinds.object_store.container import CONTAINER
from trueup.kinds.object_store.stored_object import OBJECT
from trueup.kinds.object_store.temp_url import TEMP_URL
from trueup.kinds.quota_sets import QUOTA_KINDS
from trueup.kinds.share.access import SHARE_ACCESS
from trueup.kinds.share.network import SHARE_NETWORK
from trueup.kinds.share.share import SHARE
from trueup.kinds.volume.reservations import PendingBoot
from trueup.kinds.volume.volume import VOLUME
from trueup.kinds.volume.volume_type import VOLUME_TYPE, VOLUME_TYPE_ACCESS
from trueup.model.documents import Document
from trueup.model.guests import GUEST_DOCUMENTS
from trueup.model.kind import Kind


def by_name(*kinds: Kind) -> dict[str, Kind]:
    """Return the kinds by name. Raise ValueError if two have the same, since a record knows its kind only by name."""
    names = [kind.name for kind in kinds]
    if repeated := {name for name in names if names.count(name) > 1}:
        raise ValueError(f"more than one kind is named {min(repeated)}")
    return dict(zip(names, kinds, strict=True))


BASIC_KINDS = by_name(
    *(with_mailbox(SERVER), KEYPAIR, SERVER_GROUP, VOLUME, ATTACHMENT, IMAGE),
    *(NETWORK, SUBNET, PORT, PORT_GROUPS, NIC, ROUTER, GATEWAY, ROUTER_INTERFACE, ROUTE, SUBNETPOOL, ADDRESS_SCOPE),
    *(QOS_POLICY, BANDWIDTH_LIMIT, RBAC_POLICY),
    *(FLOATING_IP, BINDING, SECURITY_GROUP, RULE, with_configs(VALUE), LOCAL_FILE, *GUEST_KINDS),
)
"""The kinds that any stack is searched for. Only a stack that uses another kind makes calls for it."""
KINDS = by_name(
    *BASIC_KINDS.values(),
    *OCTAVIA_KINDS,
    *(CONTAINER, OBJECT, TEMP_URL, ACCOUNT_METADATA, SHARE, SHARE_ACCESS, SHARE_NETWORK),
    *(TRUNK, SUBPORT, PORT_FORWARDING),
    *(ZONE, RECORDSET, SECRET, SECRET_CONTAINER, ORDER),
    *(APPLICATION_CREDENTIAL, EC2_CREDENTIAL, PROJECT, USER, GROUP, ROLE, GROUP_MEMBERSHIP, ROLE_ASSIGNMENT),
    *(FLAVOR, FLAVOR_ACCESS, VOLUME_TYPE, VOLUME_TYPE_ACCESS, IMAGE_MEMBER, IMAGE_ACCEPTANCE, *QUOTA_KINDS),
)

STACK_DOCUMENTS: tuple[type[Document], ...] = (*GUEST_DOCUMENTS, PendingBoot, FormerVip)
"""The types of document that a stack's steps store."""
