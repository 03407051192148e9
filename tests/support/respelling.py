"""Writes a path in one of the other ways that lead to the same file."""

import unicodedata


def in_any_case(name, random):
    return "".join(random.choice([letter.lower(), letter.upper()]) for letter in name)


def for_macos(path, random):
    """Another spelling of an absolute path, for a disk with the old HFS+ format."""
    names = []
    for name in path.split("/")[1:]:
        name = unicodedata.normalize(random.choice(["NFC", "NFD"]), in_any_case(name, random))
        names.append(random.choice(["", "", "\u200c", "\ufeff"]) + name)
    return random.choice(["", "/System/Volumes/Data", "/system/volumes/DATA"]) + "/".join(
        ["", *names]
    )


def for_windows(names, folder, random):
    """Another spelling of the file that `names` lead to from `folder`, such as `C:/app`.

    Each of `names` is a list of the names that one entry has, such as its long and its short one.
    """
    drive, *above = folder.split("/")
    letter = drive[0]
    prefixed = [f"//?/{drive}/", f"//./{drive}/", f"/??/{drive}/", f"//?/UNC/localhost/{letter}$/"]
    tops = [f"{drive}/", f"{drive.lower()}/", "/", f"//localhost/{letter}$/", *prefixed]
    unchanged = [f"/{letter.lower()}/", f"file:///{drive}/", f"file:///{letter.lower()}%3A/"]
    start = random.choice(["", "./", drive, *tops, *unchanged])
    way = [[name] for name in above] + names if start in tops + unchanged else names
    text = ""
    for place, choices in enumerate(way, 1):
        name = in_any_case(random.choice(choices), random)
        if start not in prefixed:
            name = random.choice(["", "", "./", "gone/../"]) + name
            name += random.choice(["", "", ".", " ", ". ."])
        if place == len(way):
            text += name + random.choice(["", "::$DATA", "::$data"])
        else:
            text += name + random.choice(["/", "//", "::$INDEX_ALLOCATION/"])
    if start in unchanged:
        return start + text
    return "".join(random.choice("/\\") if mark == "/" else mark for mark in start + text)
