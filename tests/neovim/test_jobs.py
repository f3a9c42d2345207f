"""A job's link, its question about a port, and stopping it."""

from tests.support.model_server import ToolCalls
from tests.support.servers import free_port


async def test_a_job_shows_its_link_and_can_be_stopped(sandbox, nvim, model, site):
    port = free_port()
    job = ToolCalls.one("run_command", command=f"python -m http.server {port}", background=True)
    model.play([job, ToolCalls.one("run_command", command=f"curl {site.url}"), "Done."])
    await nvim.launch()
    nvim.command("Agent mode auto")
    nvim.command("Agent chat Go")
    await nvim.shows(f"Connect to localhost:{site.server_port}")
    await nvim.shows(f"http://localhost:{port}/")
    nvim.command("Agent jobs")
    await nvim.choose("python -m http.server")
    await nvim.choose("Stop")
    await nvim.shows("The job is stopped")
