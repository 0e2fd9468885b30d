"""Octavia in the shared tests."""

from support.services import Service

SERVICE = Service("load-balancer", lists={"loadbalancers": "/lbaas/loadbalancers?project_id={project}"})
