"""nginx, configured as the manual says."""

from tests.manual import code_blocks
from tests.programs import program
from tests.service.processes import Process


def nginx(folder, port, web_port):
    (location,) = code_blocks("deployment.md", "nginx")
    temporary = "".join(
        f"{kind}_temp_path {folder};"
        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}}"
        f"http {{ access_log off; {temporary} server {{ listen 127.0.0.1:{port};"
        f"{location.replace('8000', str(web_port))} }} }}"
    )
    command = [program("nginx", "-v"), "-e", "stderr", "-p", folder, "-c", folder / "nginx.conf"]
    return Process(command, folder / "nginx.log")
