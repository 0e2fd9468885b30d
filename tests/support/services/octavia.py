"""Octavia in the shared tests."""

from support.conformance import Case
from support.conformance_cases import STANDARD, net, port, several
from support.services import Service
from support.stack import listed

NAMED = {"name": "NAME", "admin_state_up": False, "tags": ["a", "b"]}
NEEDS_SECRETS = "Octavia reads real certificates from Barbican"
LISTENER = {"load_balancer": "@balancer", "protocol": "HTTP", "protocol_port": 80}
POOL = {"load_balancer": "@balancer", "protocol": "HTTP", "lb_algorithm": "ROUND_ROBIN"}
BALANCER = net() | {"balancer": ("load_balancer", {"vip_subnet": "@net_subnet"})}
POOLS = BALANCER | several("lb_pool", POOL, "pool", "second")
LISTENERS = BALANCER | {"listener": ("lb_listener", LISTENER)}
POLICY = {"listener": "@listener", "action": "REJECT"}
NEW_PARENT = "it is replaced, as tests/services checks"
CASES = {
    "load_balancer": Case(
        {"vip_subnet": "@net_subnet"},
        {"description": "said", "vip_address": "10.1.0.250", "security_groups": ["@anchor"]},
        [NAMED, {"vip_subnet": None, "vip_network": "@other"}, {"vip_subnet": None, "vip_port": "@vip"}],
        net() | net("other", "10.2.0.0/24") | port("vip", "other"),
        on_a_cloud={"vip_qos_policy": "slow"},
        untried={"the cloud has no other": "flavor availability_zone provider project"},
    ),
    "lb_listener": Case(
        LISTENER,
        {"default_pool": "@pool"},
        [
            NAMED | STANDARD | {"connection_limit": 9, "insert_headers": {"X-Forwarded-For": "true"}},
            {"allowed_cidrs": ["10.9.0.1/24"]},
            {f"timeout_{name}": 7 for name in ("client_data", "member_connect", "member_data", "tcp_inspect")},
            {"protocol": "TCP", "protocol_port": 81},
        ],
        BALANCER | {"pool": ("lb_pool", POOL)},
        untried={
            NEW_PARENT: "load_balancer",
            NEEDS_SECRETS: "default_tls_container_ref sni_container_refs client_authentication tls_ciphers "
            "client_ca_tls_container_ref client_crl_container_ref tls_versions alpn_protocols hsts_max_age "
            "hsts_include_subdomains hsts_preload",
        },
    ),
    "lb_pool": Case(
        POOL,
        {"session_persistence": {"type": "APP_COOKIE", "cookie_name": "id"}},
        [
            NAMED | STANDARD | {"lb_algorithm": "SOURCE_IP"},
            {"tls_enabled": True, "tls_ciphers": "AES256-SHA", "tls_versions": ["TLSv1.2"], "alpn_protocols": ["h2"]},
            {"load_balancer": None, "listener": "@listener", "protocol": "PROXY"},
        ],
        LISTENERS,
        untried={NEEDS_SECRETS: "tls_container_ref ca_tls_container_ref crl_container_ref"},
    ),
    "lb_member": Case(
        {"pool": "@pool", "address": "10.1.0.251", "protocol_port": 80},
        {"weight": 0},
        [
            NAMED | {"backup": True, "monitor_address": "10.1.0.9", "monitor_port": 9},
            {"pool": "@second", "address": "10.1.0.252", "protocol_port": 81, "subnet": "@net_subnet"},
        ],
        POOLS,
    ),
    "lb_monitor": Case(
        {"pool": "@pool", "type": "HTTP", "delay": 5, "timeout": 3, "max_retries": 2},
        {"delay": 6, "type": "TCP"},
        [
            NAMED | {"timeout": 4, "max_retries": 1, "max_retries_down": 1},
            {"http_method": "HEAD", "url_path": "/up", "expected_codes": "200-204"}
            | {"http_version": "1.1", "domain_name": "example.test"},
            {"pool": "@second"},
        ],
        POOLS,
    ),
    "l7_policy": Case(
        POLICY,
        {"description": "said"},
        [
            NAMED,
            {"action": "REDIRECT_TO_POOL", "redirect_pool": "@pool", "position": 5},
            {"action": "REDIRECT_TO_URL", "redirect_url": "https://example.test/", "redirect_http_code": 301},
            {"action": "REDIRECT_PREFIX", "redirect_prefix": "https://example.test"},
        ],
        LISTENERS | {"pool": ("lb_pool", POOL)},
        untried={NEW_PARENT: "listener"},
    ),
    "l7_rule": Case(
        {"policy": "@policy", "type": "PATH", "compare_type": "EQUAL_TO", "value": "/a"},
        {"value": "/b"},
        [
            {"invert": True, "admin_state_up": False, "tags": ["a"]},
            {"type": "HEADER", "key": "X-A", "compare_type": "CONTAINS"},
            {"policy": "@second"},
        ],
        LISTENERS | several("l7_policy", POLICY, "policy", "second"),
    ),
}


def bodies(plural, name=lambda body: body["name"], under=""):
    """Return a function that lists a collection, with a name for each body that tells it from the others."""

    def read(api):
        paths = [f"/{under}/{each['id']}" for each in bodies(under)(api)] if under else [""]
        found = [body for path in paths for body in listed(api, "load-balancer", f"/lbaas{path}/{plural}", plural)]
        return [body | {"name": name(body)} for body in found]

    return read


SERVICE = Service(
    "load-balancer",
    lists={"loadbalancers": "/lbaas/loadbalancers?project_id={project}"},
    cases=CASES,
    holdings={
        "load_balancer": (bodies("loadbalancers"), "description admin_state_up vip_subnet_id vip_address tags"),
        "lb_listener": (
            bodies("listeners"),
            "description loadbalancers protocol protocol_port default_pool_id connection_limit allowed_cidrs",
        ),
        "lb_pool": (bodies("pools"), "loadbalancers listeners protocol lb_algorithm session_persistence tls_enabled"),
        "lb_member": (
            bodies("members", lambda body: body["name"] + body["address"], "pools"),
            "protocol_port subnet_id weight admin_state_up monitor_address monitor_port tags",
        ),
        "lb_monitor": (
            bodies("healthmonitors", lambda body: body["name"] + body["type"]),
            "pools delay timeout max_retries http_method url_path expected_codes",
        ),
        "l7_policy": (bodies("l7policies"), "listener_id action redirect_pool_id redirect_url position"),
        "l7_rule": (bodies("rules", lambda body: body["value"], "l7policies"), "type compare_type key invert"),
    },
)
