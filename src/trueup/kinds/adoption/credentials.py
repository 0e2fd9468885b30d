"""The adoption hooks of Keystone's credentials."""

from msgspec import structs

from trueup.kinds.adoption.hooks import AdoptionHooks
from trueup.kinds.identity.credentials import remembered

EC2_CREDENTIAL = AdoptionHooks(
    settle=lambda record, stated, body, cloud_view, _: record.private.update(remembered(body, cloud_view.user_id))
)
APPLICATION_CREDENTIAL = structs.replace(
    EC2_CREDENTIAL, loses=lambda fields: "" if "secret" in fields else "its secret was only in the lost state"
)
