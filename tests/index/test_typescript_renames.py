"""A rename says where a name is needed by another type, a library or a framework."""

import pytest

from kodine.index.languages.typescript.conventions import TypeScriptConventions
from support.clock import LIMIT, Clock, open_clocked
from support.command import write

pytestmark = pytest.mark.anyio

PACKAGES = {
    "node_modules/net/index.d.ts": """
        export interface Settings { retries?: number }
        export declare function send(settings: Settings): void;
        export declare class Widget {}
    """,
    "node_modules/@types/react/index.d.ts": """
        export = React;
        declare namespace React {
          namespace JSX { interface IntrinsicElements { input: { placeholder?: string } } }
        }
    """,
}
FILES = {
    "user.ts": "export type User = { id: number; email: string };",
    "mail.ts": """
        import type { User } from "./user";
        type Recipient = { email: string; nick?: string };
        function post(to: Recipient) {}
        export const welcome = (user: User) => post(user);
    """,
    "api.ts": """
        import { send, Widget } from "net";
        export interface Options { retries: number; title: string }
        export const go = (options: Options) => send(options);
        const defaults = { retries: 2 };
        send(defaults);
        export class Panel extends Widget { static onError() {} }
    """,
    "field.tsx": """
        type Props = { label: string; placeholder?: string };
        export const Field = ({ label, ...rest }: Props) => <input {...rest} />;
    """,
    "src/routes/+page.ts": "export function load() {}\nexport function _helper() {}",
    "app/users/route.ts": "export async function GET() {}",
    "lib/load.ts": "export function load() {}",
}
WARNINGS = [
    ({"symbol": "User.email"}, "mail.ts:2"),
    ({"symbol": "Options.retries"}, "api.ts:3"),
    ({"file": "api.ts", "line": 4, "symbol": "retries"}, "api.ts:5"),
    ({"symbol": "Props.placeholder"}, "field.tsx:2"),
    ({"symbol": "Panel.onError"}, "A base of Panel is outside the project"),
    ({"file": "src/routes/+page.ts", "symbol": "load"}, "a framework may reach it"),
    ({"symbol": "GET"}, "a framework may reach it"),
]
WHOLE = [
    {"symbol": "User.id"},
    {"symbol": "Options.title"},
    {"symbol": "_helper"},
    {"file": "lib/load.ts", "symbol": "load"},
]


async def test_a_rename_names_what_still_needs_the_old_name(code):
    write(code.root, PACKAGES)
    code.write(FILES)

    async def renamed(target):
        return (await code.call("rename_symbol", **target, new_name="other", dry_run=True)).text

    for target, warning in WARNINGS:
        assert warning in await renamed(target), target
    for target in WHOLE:
        assert "INCOMPLETE" not in await renamed(target), target


async def test_a_slow_search_for_passed_values_gives_way_and_says_so(tmp_path, monkeypatch):
    root, clock, passed_values = tmp_path / "app", Clock(), TypeScriptConventions.passed_values
    write(root, FILES)

    def slowly(conventions, unit):
        clock.advance(LIMIT / 2)
        return passed_values(conventions, unit)

    monkeypatch.setattr(TypeScriptConventions, "passed_values", slowly)
    async with open_clocked(root, clock) as (project, _):
        arguments = {"symbol": "Options.title", "new_name": "heading", "dry_run": True}
        result = await project.call("rename_symbol", arguments)
    assert "Would rename" in result.text and "Not searched for values" in result.text
