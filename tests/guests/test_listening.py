"""`--listen`, with the command line as a user runs it."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.guests import Agent, call, user_data
from support.stack import ref, resource, server

from trueup.cli import main

TEMPLATE = {
    "app": server(user_data_format="SOFTWARE_CONFIG"),
    "deploy": resource("Heat::SoftwareDeployment", server=ref("app"), actions=["CREATE", "DELETE"]),
}


@pytest.fixture
def trueup(stack, sandbox, monkeypatch):
    (stack.folder / "clouds.yaml").write_text(sandbox.clouds_yaml())
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(stack.folder / "clouds.yaml"))
    place = ["--yes", "--state", stack.session.state, "--os-cloud", "sandbox"]
    return lambda verb, *words: main([verb, stack.name, *words, *place])


def test_guests_are_served_for_the_length_of_a_run_and_nobody_else_is(trueup, stack, sandbox, capsys):
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(trueup, "apply", stack.source(TEMPLATE).path, "--listen", "127.0.0.1:0", "--debug")
        config = (agent := Agent(user_data(sandbox)[0])).take()
        base = agent.url.partition("/v1/")[0]
        assert call(f"{base}/v1/{stack.api.project_id}/software_configs", method="GET")[0] == 401
        agent.answer(config)
        assert run.result(20) == 0
        assert "guest-" not in "".join(capsys.readouterr())
        with pytest.raises(OSError, match="refused"):
            agent.offered()
        assert trueup("destroy", "--allow-data-loss", "app") == 1
        assert "--listen HOST:PORT" in capsys.readouterr().err
        assert stack.get("servers", "app")["status"] == "ACTIVE"
        address = base.removeprefix("http://")
        run = pool.submit(trueup, "destroy", "--allow-data-loss", "app", "--listen", address, "--listen-url", base)
        agent.wait_for_listener()
        assert agent.run()["values"]["deploy_action"] == "DELETE"
        assert run.result(20) == 0


def test_an_address_that_cannot_work_is_refused(trueup, stack, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for words, why in [
            ("--listen 8004", "HOST:PORT"),
            ("--listen 127.0.0.1:65536", "HOST:PORT"),
            ("--listen 0.0.0.0:0", "--listen-url"),
            ("--listen-url http://127.0.0.1:1", "give that too"),
            ("--listen 127.0.0.1:0 --listen-url http://127.0.0.1/$x", "a URL such as"),
            (f"--listen 127.0.0.1:{taken.getsockname()[1]}", "cannot listen on"),
        ]:
            assert trueup("apply", stack.source(TEMPLATE).path, *words.split()) == 1
            assert why in capsys.readouterr().err
    assert stack.writes == []
