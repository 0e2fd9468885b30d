"""Designate's collections."""

from trueup.model.cloud import Collection, Query


def _by_description(stack: str) -> Query:
    return {"description": f"*[{stack}:*"}


ZONES = Collection(
    name="dns_zone",
    service="dns",
    path="/zones",
    plural="zones",
    update_verb="PATCH",
    by_stack=_by_description,
    name_filter=lambda name: {"name": name},
    as_id=lambda text: text.partition(":")[0],  # Terraform imports `ZONE:PROJECT`.
)
RECORDSETS = Collection(
    name="dns_recordset",
    service="dns",
    path="/zones/{zone_id}/recordsets",
    all_path="/recordsets",
    plural="recordsets",
    by_stack=_by_description,
    as_id=lambda text: "/".join(text.split("/")[-2:]),  # Terraform imports `PROJECT/ZONE/ID`.
)
