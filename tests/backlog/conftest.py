import re

import pytest

from support.command import configure, write
from support.scripted_model import ScriptedModel


@pytest.fixture
def task(root):
    """Writes a task file, and gives its path."""

    def add(number, status="To Do", after=(), extra="", body="", folder="tasks"):
        name = f"backlog/{folder}/task-{number} - Work.md"
        dependencies = ", ".join(f"task-{other}" for other in after)
        fields = f"id: TASK-{number}\ntitle: Work {number}\nstatus: {status}\n"
        write(root, {name: f"---\n{fields}dependencies: [{dependencies}]\n{extra}---\n{body}"})
        return root / name

    return add


@pytest.fixture
def backlog(project):
    configure({"backlog": True})

    async def call(action, **arguments):
        return await project.call("backlog", {"action": action, **arguments})

    return call


class Worker:
    """A model that marks each task done, unless `on[id]` gives another answer."""

    def __init__(self):
        self.on, self.prompts = {}, {}

    def __call__(self, request):
        messages = request["messages"]
        if not request.get("tools") or messages[-1]["role"] == "tool":
            return "Finished."
        assert [message["role"] for message in messages] == ["system", "user"]
        task_id = re.match(r"Task (\S+):", messages[1]["content"])[1]
        self.prompts[task_id] = messages[1]["content"]
        done = [("backlog", {"action": "update", "id": task_id, "status": "Done"})]
        return self.on.pop(task_id, lambda: None)() or done


@pytest.fixture
def worker():
    respond = Worker()
    with ScriptedModel(respond) as model:
        provider = {"options": {"baseURL": model.base_url}}
        configure({"model": "local/scripted", "provider": {"local": provider}}, "kodine.jsonc")
        yield respond
