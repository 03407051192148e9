"""A drawn conversation on the strict servers, which checks what reaches the model at each step.

Every prompt, file and tool result holds a word of its own, such as `word-7-`, and every image
has a colour of its own. The scripted summary repeats the words of what it replaces.
"""

import itertools
import json
import re
import sys
import threading
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

import anyio

from kodine.agent.mentions import Prompt
from kodine.events import CallAnnounced, CallStarted, TextDelta
from support.command import configure, write
from support.odd_inputs import (
    BROKEN_IMAGES,
    ODD_SERVER_NAMES,
    WHOLE_IMAGES,
    odd_tools,
    plain_tools,
)
from support.pictures import attached, picture, pictures_in
from support.scripted_model import Reply
from support.services import SERVICES
from support.stage import assert_well_formed, is_from, tools_of

WINDOW = 60_000
_LISTING_SERVER = Path(__file__).parents[1] / "agent/listing_server.py"
_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")

# Kodine cannot know these beforehand, so it learns them from a refusal. Any other fails the test.
_LEARNT_RULES = {
    "anthropic": ("thinking_stale",),
    "vertex-claude": ("thinking_stale",),
    "openrouter-claude": ("thinking_stale",),
    "bedrock": ("thinking_stale", "image_count"),
    "google": ("tool_count",),
    "vertex-gemini": ("tool_count",),
    "openrouter-gemini": ("tool_count", "signature_missing"),
    "mistral": ("image_count",),
    "deepseek": ("image_any", "reasoning_missing"),
    "kimi": ("reasoning_empty",),
}
# Kodine sends on data that it cannot identify, since a service may know more formats.
_UNKNOWN_IMAGE_RULES = ("image_corrupt", "image_unsupported")


@dataclass
class Step:
    """One reply of the model, and what the request that it answers must hold."""

    words: list = field(default_factory=list)
    colours: list = field(default_factory=list)
    calls: list = field(default_factory=list)
    """Each is (name, arguments). An odd tool's name is its number, and its argument is text."""
    stall: threading.Event | None = None
    prompt_tokens: int | None = None
    request: dict | None = None
    """The last request that got this reply. Any before it were trials."""
    service: str = ""


class RandomConversation:
    """Each name in `ACTIONS` is a method that plays one turn, or makes one change."""

    ACTIONS = (
        *("show_image", "show_many_images", "read_image", "read_text", "call_odd_tool"),
        *("switch_model", "switch_model", "switch_model_in_turn", "switch_agent", "set_effort"),
        *("compact", "fill_window", "read_until_pruned", "rewind"),
        *("cancel_in_stream", "cancel_in_tool", "steer"),
    )

    def __init__(self, seed, root, servers, tool_counts):
        """`servers` is an `ExitStack`. The number of plain tools is one of `tool_counts`."""
        self.random, self.root, self.talk = Random(seed), root, None
        self.log, self.seen = [], Counter()
        self._stack, self._servers, self._providers = servers, {}, {}
        self._numbers = itertools.count(1)
        self._said, self._taken_back = [], []
        """The words of each turn that is still in the conversation, and of those that are not."""
        self._can_rewind = self._has_unknown_image = False
        self._steps, self._announced, self._happened = [], 0, {}
        self._odd_tools = odd_tools(self.random, 4)
        self._tool_count = self.random.choice(tool_counts)
        listing = root.parent / "tools.json"
        listing.write_text(json.dumps(self._odd_tools + plain_tools(self._tool_count)))
        command = [sys.executable, "-S", str(_LISTING_SERVER), str(listing)]
        server = {"type": "local", "command": command, "always_load": True}
        self._mcp = {self.random.choice(ODD_SERVER_NAMES): server}
        self._choose_model(self.random.choice(list(SERVICES)))

    def on_event(self, event):
        self._announced += isinstance(event, CallAnnounced)
        if type(event) in self._happened:
            self._happened[type(event)].set()

    async def act(self):
        action = self.random.choice(self.ACTIONS)
        self.log.append(action)
        await getattr(self, action)()

    async def switch_model(self, service=None):
        self._choose_model(service or self.random.choice(list(SERVICES)))
        await self.talk.session.set_model(self._model)

    async def switch_agent(self):
        is_planning = self.talk.session.state.agent == "plan"
        await self.talk.session.set_agent("build" if is_planning else "plan")

    async def set_effort(self):
        await self._command(f"/effort {self.random.choice(_EFFORTS)}")

    async def compact(self):
        await self._command("/compact")

    async def rewind(self):
        if self._can_rewind:
            await self._command("/rewind conversation")
            self._taken_back += self._said.pop()
            self._can_rewind = False

    async def show_image(self):
        content, colours = self._image(WHOLE_IMAGES | BROKEN_IMAGES)
        await self._turn([Step(colours=colours)], [attached(content)])

    async def show_many_images(self):
        """Past a service's limit the oldest may go, but never the newest."""
        count = self.random.choice((9, 21, 101))
        fillers = [attached(picture((2100 - number, 2), "white")) for number in range(count)]
        content, colours = self._image(WHOLE_IMAGES)
        await self._turn([Step(colours=colours)], [*fillers, attached(content)])

    async def read_image(self):
        content, colours = self._image(WHOLE_IMAGES | BROKEN_IMAGES)
        path = f"{next(self._numbers)}.png"
        write(self.root, {path: content})
        call, word = self._reading()
        calls = [("read_file", {"path": path}), call]
        await self._turn([Step(calls=calls), Step([word], colours)])

    async def read_text(self, **last_step):
        (first, first_word), (second, second_word) = self._reading(), self._reading()
        steps = [Step(calls=[first]), Step([first_word], calls=[second])]
        await self._turn([*steps, Step([second_word], **last_step)])

    async def fill_window(self):
        """The next prompt then compacts the conversation."""
        await self.read_text(prompt_tokens=WINDOW - 1000)

    async def read_until_pruned(self):
        """One long result, and then enough steps for it to be dropped."""
        steps = [Step()]
        for lines in (1200, *[60] * 5):
            call, word = self._reading(lines)
            steps[-1].calls.append(call)
            steps.append(Step([word]))
        await self._turn(steps)

    async def call_odd_tool(self):
        number, word = self.random.randrange(len(self._odd_tools)), self._word()
        tool = self._odd_tools[number]
        arguments = {next(iter(tool["inputSchema"]["properties"])): word}
        result = f"Ran {tool['name']} with {json.dumps(arguments)}"
        await self._turn([Step(calls=[(number, word)]), Step([json.dumps(result)[1:-1]])])

    async def cancel_in_stream(self):
        async def cancel(scope):
            scope.cancel()

        await self._turn([Step(stall=threading.Event())], when=TextDelta, do=cancel)

    async def cancel_in_tool(self):
        async def cancel(scope):
            scope.cancel()

        calls = [("run_command", {"command": "sleep 600"}), self._reading()[0]]
        await self._turn([Step(calls=calls)], when=CallStarted, do=cancel)

    async def steer(self):
        stall, word = threading.Event(), self._word()
        content, colours = self._image(WHOLE_IMAGES)

        async def send(scope):
            assert await self.talk.session.steer(Prompt(f"Mind {word}", (attached(content),)))
            stall.set()

        steps = [Step(calls=[self._reading()[0]], stall=stall), Step([word], colours)]
        await self._turn(steps, when=TextDelta, do=send)
        self._said[-1].append(word)

    async def switch_model_in_turn(self):
        """The next model gets a turn whose calls it did not make."""
        stall, (call, word) = threading.Event(), self._reading()

        async def switch(scope):
            await self.switch_model()
            stall.set()

        await self._turn([Step(calls=[call], stall=stall), Step([word])], when=TextDelta, do=switch)

    async def _command(self, text):
        outcome = await self.talk.say(text)
        assert outcome.stop == "done", outcome

    async def _turn(self, steps, images=(), when=None, do=None):
        """Plays the steps. `do` gets the turn's cancel scope at the first event of type `when`."""
        word = self._word()
        self._said.append([word])
        self._steps, self._announced, self._happened = steps, 0, {when: anyio.Event()}
        outcome = None

        async def interfere(scope):
            await self._happened[when].wait()
            await do(scope)

        try:
            async with anyio.create_task_group() as tasks:
                if when:
                    tasks.start_soon(interfere, tasks.cancel_scope)
                outcome = await self.talk.session.prompt(Prompt(f"Do {word}", tuple(images)))
                tasks.cancel_scope.cancel()
        finally:
            for step in steps:
                if step.stall:
                    step.stall.set()
        is_cancelled = steps[-1].calls or steps[-1].stall
        assert outcome is None if is_cancelled else outcome.stop == "done", outcome
        await self.talk.session.naming.wait(60)
        self._can_rewind = True
        for server in self._servers.values() if self._has_unknown_image else ():
            server.expect(*_UNKNOWN_IMAGE_RULES)
        for step in steps:
            self._check(step)
        assert steps[-1].service == self._service

    def _check(self, step):
        assert step.request, "the model was not asked"
        text = json.dumps(step.request["messages"])
        for word in itertools.chain(*self._said, step.words):
            assert word in text, f"{word} did not reach {step.service}"
        for word in self._taken_back:
            assert word not in text, f"{word} was taken back, but reached {step.service}"
        if step.colours and step.service != "deepseek":
            shown = [image.convert("RGB").getpixel((0, 0)) for image in pictures_in(step.request)]
            for colour in step.colours:
                is_shown = any(_is_near(colour, other) for other in shown)
                assert is_shown, f"the image of colour {colour} did not reach {step.service}"
        self.seen["pruned"] += "ropped to save space" in text
        self.seen["compacted"] += "Summary of the conversation" in text

    def _respond(self, service):
        """Goes by the calls that Kodine has taken up, since it may throw a trial's reply away."""
        request = self._servers[service].accepted[-1]
        assert_well_formed(request)
        if any(is_from(request, agent) for agent in ("title", "summary")):
            return "A name"
        if is_from(request, "compaction"):
            return " ".join(["Words:", *re.findall(r"word-\d+-", json.dumps(request["messages"]))])
        passed = itertools.accumulate(len(step.calls) for step in self._steps[:-1])
        step = self._steps[sum(count <= self._announced for count in passed)]
        step.request, step.service = request, service
        calls = [self._as_offered(request, *call) for call in step.calls]
        text = "Working." if step.stall or not calls else ""
        reasoning = "A thought." if len(self._said) % 2 else ""
        return Reply(text, reasoning, calls, stall=step.stall, prompt_tokens=step.prompt_tokens)

    def _as_offered(self, request, name, arguments):
        """A call of an odd tool, in the spelling that the request gives it."""
        if isinstance(name, str):
            return name, arguments
        offered = [t for t in tools_of(request).values() if f"Odd tool {name}." in str(t)]
        if not offered:
            return "read_file", {"path": f"odd tool {name} was not offered"}
        properties = offered[0]["parameters"]["properties"]
        [argument] = [key for key, schema in properties.items() if "The value." in str(schema)]
        return offered[0]["name"], {argument: arguments}

    def _choose_model(self, name):
        service = SERVICES[name]
        if name not in self._servers:
            server = service.server(lambda body: self._respond(name), models=service.models)
            server.expect(*_LEARNT_RULES.get(name, ()))
            self._servers[name] = self._stack.enter_context(server)
        model = self.random.choices(service.models, weights=(2, 1))[0]
        self._service, self._model = name, f"{service.provider}/{model}"
        self.log.append(f"({name}: {model})")
        models = {each: {"limit": {"context": WINDOW}} for each in service.models}
        self._providers[service.provider] = service.entry(self._servers[name]) | {"models": models}
        settings = {"model": self._model, "provider": self._providers, "mcp": self._mcp}
        configure(settings | {"agent": {"plan": {"permission": {"*": "allow"}}}})

    def _word(self):
        return f"word-{next(self._numbers)}-"

    def _reading(self, lines=20):
        """A call that reads a new file, and the word in it."""
        word, path = self._word(), f"{next(self._numbers)}.txt"
        write(self.root, {path: f"{word}\n" + "A line that fills the file.\n" * lines})
        return ("read_file", {"path": path}), word

    def _image(self, kinds):
        """The bytes of a new image, and its colour if a model must get to see it."""
        number, kind = next(self._numbers), self.random.choice(list(kinds))
        colour = (number % 8 * 30, number // 8 % 8 * 30, number // 64 % 8 * 30)
        self.log.append(f"({kind})")
        self._has_unknown_image |= kind == "no image"
        return kinds[kind](colour), [colour] if kind in WHOLE_IMAGES else []


def _is_near(colour, other):
    """JPEG changes a colour a little."""
    return all(abs(a - b) < 10 for a, b in zip(colour, other, strict=True))
