"""Scripted turns that change files, and what they leave on the disk and in the store."""


def put(path, content):
    return "write_file", {"path": path, "content": content}


def edit(path, old, new):
    return "edit_file", {"path": path, "old_string": old, "new_string": new}


def todo(content):
    return "todowrite", {"todos": [{"content": content}]}


def tree(root):
    """Every file's bytes and mode, and every folder."""
    return {
        path.relative_to(root).as_posix(): path.is_dir() or (path.read_bytes(), path.stat().st_mode)
        for path in root.rglob("*")
    }


async def turn(talk, stage, text, *calls):
    stage.plays(*([list(calls)] if calls else []), "Done.")
    await talk.say(text)
    await talk.session.naming.wait(5)


async def stored(talk):
    """The conversation's live entries, todos and seen files."""
    store, conversation = talk.session.runtime.store, talk.session.id
    state = (await store.get(conversation)).state
    return await store.entries(conversation), state.todos, state.seen


async def typed(talk):
    entries, _, _ = await stored(talk)
    return [entry.shown for entry in entries if entry.checkpoint]
