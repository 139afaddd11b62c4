import os
import signal
import socket
import stat

import pytest
import requests

from tests.support.machine import wait_until


def group_is_gone(process):
    """Whether a launcher and all that it started have ended. Unreaped zombies count as ended."""
    listing = os.popen("ps -A -o pgid= -o stat=").read()
    rows = [line.split() for line in listing.splitlines()]
    return not any(int(group) == process.pid and state[0] != "Z" for group, state in rows)


def test_ctrl_c_stops_every_process_and_the_next_start_has_the_data(site):
    launcher = site.serve("--workers", 2)
    assert requests.get(f"{site.url}/healthz").status_code == 200
    assert requests.get(f"{site.url}/static/css/site.css").status_code == 200
    session = site.create_first_account()
    assert stat.S_IMODE((site.data_dir / "secret-key").stat().st_mode) == 0o600
    site.wait_for_workers(2)

    os.killpg(launcher.pid, signal.SIGINT)  # as a terminal sends it

    assert launcher.wait(60) == 0
    assert group_is_gone(launcher)
    assert "Traceback" not in site.log

    site.serve("--workers", 0)
    assert site.log.count("/accounts/join/") == 1
    assert not session.get(f"{site.url}/accounts/").history


def test_workers_do_not_outlive_a_killed_launcher(site):
    launcher = site.serve("--workers", 1)
    site.wait_for_workers(1)

    launcher.kill()

    wait_until(lambda: group_is_gone(launcher), "the workers to end")


def test_a_taken_port_is_named_before_anything_is_written(site):
    with socket.create_server(("127.0.0.1", site.port)):
        ended = site.cbir("serve")

    assert ended.returncode == 2
    assert f"Port {site.port} is taken" in ended.stderr
    assert not site.data_dir.exists()


@pytest.mark.parametrize("host", ["evil.example", "evil.example:8000"])
def test_the_site_answers_to_its_own_names_only(served_site, host):
    response = requests.get(f"{served_site.url}/healthz", headers={"Host": host})

    assert response.status_code == 400
    assert "Traceback" not in response.text
