"""Rendering, handlers in objects, test blocks and the routes of Express."""

import pytest

pytestmark = pytest.mark.anyio


async def test_rendering_is_calling(code):
    source = """
        import { forwardRef } from "react";
        const Cell = forwardRef((props, ref) => <td />);
        function Row() { return <Cell /> }
        function List() { return <ul><Row /></ul> }
        function Page() { return <List></List> }
    """
    code.write({"a.tsx": source})
    chains = (await code.call("trace_call_chains", symbol="Cell")).text
    assert "Page" in chains and "possible" not in chains


async def test_handlers_and_test_blocks_have_names(code):
    code.write(
        {
            "api.ts": """
                export function wipe() {}
                export const api = router({
                  limit: 3,
                  remove: proc.mutation(async () => { wipe() }),
                  admin: router({ reset() {} }),
                });
            """,
            "w.test.ts": """
                import { wipe } from "./api";
                describe('wipe', () => { it.only('clears all', () => { wipe() }) })
            """,
        }
    )
    outline = await code.names("document_symbols", file="api.ts")
    assert outline == ["wipe", "api", "api.remove", "api.admin", "api.admin.reset"]
    assert "mutation" in (await code.call("read_file", path="api.ts", symbol="remove")).text
    block = "describe('wipe').it('clears all')"
    assert await code.names("document_symbols", file="w.test.ts") == ["describe('wipe')", block]
    chains = (await code.call("trace_call_chains", symbol="wipe")).text
    assert "api.remove" in chains and block in chains
    assert await code.names("find_dead_code", file="w.test.ts") == []


async def test_express_routes(code):
    code.write(
        {
            "app.js": """
                const express = require("express");
                const app = express(), BASE = "/api";
                app.use(`${BASE}/users`, cors(), require("./users"));
                app.get("/health", guard(async (req, res) => {}));
                client.get("/api/users/1", options);
            """,
            "users.js": """
                const router = require("express").Router(), handlers = require("./handlers");
                router.route("/:id").get(auth, handlers.show).delete((req, res) => {});
                module.exports = router;
            """,
            "handlers.js": "exports.show = (req, res) => {};",
        }
    )
    assert await code.names("find_symbols", name="GET /api/users/{id}") == ["show"]
    assert await code.names("find_symbols", name="DELETE /api/users/7") == ['delete("/:id")']
    assert await code.names("find_symbols", name="/health") == ['get("/health")']
