BEGIN TRANSACTION;
CREATE TABLE conversations (
    id TEXT PRIMARY KEY, root BLOB NOT NULL, parent TEXT, state TEXT NOT NULL,
    updated TEXT NOT NULL, cost REAL, length INTEGER NOT NULL DEFAULT 0
);
INSERT INTO "conversations" VALUES('0814253d89fb4f4ca2ab',X'@ROOT_HEX@',NULL,'{"agent": "plan", "title": "A title", "summary": "A summary", "models": {}, "todos": [{"content": "Review it", "status": "pending", "priority": "medium"}], "grants": [{"key": "edit", "target": "*", "is_pattern": true, "question": "\"edit\": \"ask\" in built-in limits of agent plan"}], "seen": {"@ROOT@/notes.txt": "42344d729c21ec67d4b6a5d37ba91842"}}','2026-12-25T22:11:10.925578+00:00',NULL,9);
CREATE TABLE entries (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    position INTEGER NOT NULL, entry TEXT NOT NULL, PRIMARY KEY (conversation, position)
);
INSERT INTO "entries" VALUES('0814253d89fb4f4ca2ab',0,'{"message": {"text": "Edit the notes", "images": [], "role": "user"}, "shown": "Edit the notes", "kind": "other", "replaces": null}');
INSERT INTO "entries" VALUES('0814253d89fb4f4ca2ab',1,'{"message": {"text": "Editing.", "reasoning": "Easy.", "calls": [{"id": "call_1", "name": "write_file", "arguments": {"path": "notes.txt", "content": "new\n"}}, {"id": "call_2", "name": "todowrite", "arguments": {"todos": [{"content": "Review it"}]}}], "model": "kodine/kodine-large", "finish": "stop", "usage": {"input_tokens": 4893, "output_tokens": 22, "cache_read_tokens": 0, "cache_write_tokens": 0, "cost": null}, "native": "kodine chat \n{\"reasoning_field\": \"reasoning_content\", \"reasoning_details\": [], \"extra_content\": {}}", "role": "assistant"}, "shown": null, "kind": "other", "replaces": null}');
INSERT INTO "entries" VALUES('0814253d89fb4f4ca2ab',2,'{"message": {"call_id": "call_1", "name": "write_file", "text": "Overwrote notes.txt (+1 -1).", "is_error": false, "images": [], "role": "tool"}, "shown": "Overwrite notes.txt", "kind": "edit", "replaces": null}');
INSERT INTO "entries" VALUES('0814253d89fb4f4ca2ab',3,'{"message": {"call_id": "call_2", "name": "todowrite", "text": "Saved. 1 of 1 left.", "is_error": false, "images": [], "role": "tool"}, "shown": "Update the task list", "kind": "think", "replaces": null}');
INSERT INTO "entries" VALUES('0814253d89fb4f4ca2ab',4,'{"message": {"text": "Edited.", "reasoning": "", "calls": [], "model": "kodine/kodine-large", "finish": "stop", "usage": {"input_tokens": 5026, "output_tokens": 1, "cache_read_tokens": 0, "cache_write_tokens": 0, "cost": null}, "native": null, "role": "assistant"}, "shown": null, "kind": "other", "replaces": null}');
INSERT INTO "entries" VALUES('0814253d89fb4f4ca2ab',5,'{"message": {"text": "Say hi", "images": [], "role": "user"}, "shown": "Say hi", "kind": "other", "replaces": null}');
INSERT INTO "entries" VALUES('0814253d89fb4f4ca2ab',6,'{"message": {"text": "", "reasoning": "", "calls": [{"id": "call_3", "name": "run_command", "arguments": {"command": "echo hi"}}], "model": "kodine/kodine-large", "finish": "stop", "usage": {"input_tokens": 5047, "output_tokens": 5, "cache_read_tokens": 0, "cache_write_tokens": 0, "cost": null}, "native": null, "role": "assistant"}, "shown": null, "kind": "other", "replaces": null}');
INSERT INTO "entries" VALUES('0814253d89fb4f4ca2ab',7,'{"message": {"call_id": "call_3", "name": "run_command", "text": "hi\n[Exit code 0]", "is_error": false, "images": [], "role": "tool"}, "shown": "echo hi", "kind": "execute", "replaces": null}');
INSERT INTO "entries" VALUES('0814253d89fb4f4ca2ab',8,'{"message": {"text": "Ran.", "reasoning": "", "calls": [], "model": "kodine/kodine-large", "finish": "stop", "usage": {"input_tokens": 5109, "output_tokens": 1, "cache_read_tokens": 0, "cache_write_tokens": 0, "cost": null}, "native": null, "role": "assistant"}, "shown": null, "kind": "other", "replaces": null}');
CREATE INDEX by_parent ON conversations (parent, updated);
COMMIT;
PRAGMA user_version = 1;
