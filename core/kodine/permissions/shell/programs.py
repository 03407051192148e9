"""How well-known programs treat their arguments."""

from dataclasses import dataclass, replace
from typing import Literal

from kodine.permissions.shell.findings import Below


@dataclass(frozen=True)
class Program:
    """Each text field lists option names, with spaces between them."""

    operands: Literal[
        "read", "write", "write 1", "write 2", "copy", "move", "link", "archive", "maybe"
    ] = "read"
    """`write 2` writes the second operand and reads the others."""
    text: str = ""
    """Options whose value is no file."""
    messages: str = ""
    """Like `text`, where the value is only stored and so need not be known."""
    reads: str = ""
    writes: str = ""
    data: str = ""
    """Options whose value is a file only after an `@`."""
    filters: str = ""
    runs: str = ""
    """Options whose value is a program, or a file that lists more files."""
    flags: str = ""
    attached: str = ""
    in_place: str = ""
    """Flags that make it write its operands."""
    below: Below = "none"
    recursive: str = ""
    """Flags that widen `below` to every file."""
    follows_links: str = ""
    """Flags that make it open the links that it finds in a folder."""
    searches_here: bool = False
    first_is_text: bool = False
    unless: str = ""
    """Options that take the place of that first operand."""

    @property
    def valued(self) -> str:
        files = f"{self.reads} {self.writes} {self.data}"
        return f"{self.text} {self.messages} {files} {self.filters} {self.runs}"

    @property
    def listed_flags(self) -> str:
        return f"{self.flags} {self.in_place} {self.recursive}"


_SEARCH_TEXT = "-e --regexp -A -B -C --after-context --before-context --context -m --max-count"
GREP = Program(
    text=f"{_SEARCH_TEXT} --exclude --exclude-dir -d --directories -D --devices --label "
    "--binary-files --group-separator",
    reads="-f --file --exclude-from",
    filters="--include",
    flags="--binary",
    attached="--color --colour",
    recursive="-r -R --recursive --dereference-recursive",
    follows_links="-R -S --dereference-recursive",
    searches_here=True,
    first_is_text=True,
    unless="-e --regexp -f --file",
)
_RIPGREP = Program(
    text=f"{_SEARCH_TEXT} -t --type -T --type-not --type-add -r --replace -j --threads -M "
    "--max-columns -d --max-depth --max-filesize -E --encoding --color --colors --sort --sortr "
    "--engine --context-separator --iglob",
    reads="-f --file --ignore-file",
    filters="-g --glob",
    runs="--pre --hostname-bin",
    flags="--files --ignore",
    below="visible",
    recursive="--hidden -. -u --unrestricted --no-ignore --no-ignore-vcs --iglob --type-add "
    "--ignore-file",
    searches_here=True,
    first_is_text=True,
    unless="-e --regexp -f --file --files --type-list",
)
_SED = Program(
    text="-e --expression -l --line-length",
    reads="-f --file",
    attached="-i -I --in-place",
    in_place="-i -I --in-place",
    first_is_text=True,
    unless="-e --expression -f --file",
)
_AWK = Program(
    text="-F --field-separator -v --assign -e --source",
    reads="-f --file",
    runs="-i --include -l --load",
    first_is_text=True,
    unless="-f --file -e --source",
)
_JQ = Program(
    "maybe",
    text="--indent --arg --argjson --slurpfile --rawfile",
    reads="-f --from-file",
    first_is_text=True,
    # The file that these two name comes after the variable's name, so it looks like an operand.
    unless="-f --from-file --slurpfile --rawfile",
)
_COPY = Program(
    "copy",
    text="-t --target-directory -S --suffix",
    flags="--no-target-directory --symbolic",
    recursive="-r -R --recursive -a --archive",
)
_OWNER = Program(
    "write",
    reads="--reference",
    recursive="-R --recursive",
    first_is_text=True,
    unless="--reference -r -w -x",
)
_HEAD = Program(text="-n --lines -c --bytes -s --sleep-interval --pid")
_SCRIPTING = Program("maybe", text="-e -E", attached="-i -M -I -m -F", in_place="-i")
_READERS = (
    "cat tac nl rev less more bat wc file stat readlink realpath cmp comm strings od hexdump "
    "md5sum sha1sum sha256sum sha512sum shasum cksum base64 zcat"
)

PROGRAMS: dict[str, Program] = {
    **dict.fromkeys(_READERS.split(), Program()),
    **dict.fromkeys(("tee", "rmdir", "unlink"), Program("write")),
    **dict.fromkeys(("grep", "egrep", "fgrep"), GREP),
    **dict.fromkeys(("awk", "gawk", "mawk"), _AWK),
    **dict.fromkeys(("chmod", "chown", "chgrp"), _OWNER),
    **dict.fromkeys(
        ("gzip", "gunzip", "bzip2", "bunzip2", "xz", "unxz"),
        Program("write", text="-S --suffix -T", recursive="-r --recursive"),
    ),
    "column": Program(text="-s -o -c -N"),
    "cp": _COPY,
    "curl": Program(
        "maybe",
        text="-X --request -u --user -A --user-agent -e --referer -m --max-time -x --proxy "
        "--connect-timeout --retry --data-raw",
        reads="-T --upload-file -K --config --cacert --cert --key",
        writes="-o --output --output-dir -D --dump-header -c --cookie-jar --trace --stderr",
        data="-d --data --data-binary --data-ascii --data-urlencode --json -F --form -H --header "
        "-w --write-out",
        flags="--head --cookie",
    ),
    "cut": Program(text="-d --delimiter -f --fields -c --characters -b --bytes"),
    "diff": Program(
        text="-U -C -I -x --exclude --label -W", reads="-X --from-file --to-file", below="all"
    ),
    "du": Program(text="-d --max-depth --exclude -t -B", searches_here=True),
    "gh": Program(
        "maybe",
        text="-q --jq --json -R --repo -X --method -H",
        messages="-t --title -b --body -m --message -n --notes",
        reads="--body-file",
    ),
    "gsed": _SED,
    "head": _HEAD,
    "install": replace(
        _COPY, text=f"{_COPY.text} -m --mode -o --owner -g --group", in_place="-d --directory"
    ),
    "jq": _JQ,
    "ln": replace(_COPY, operands="link", recursive=""),
    "ls": Program(text="-I --ignore --hide -w", searches_here=True),
    "mkdir": Program("write", text="-m --mode"),
    "mv": replace(_COPY, operands="move", below="all"),
    "node": Program("maybe", text="-e --eval -p --print"),
    "paste": Program(text="-d --delimiters"),
    "patch": Program("write 1", text="-p -F", reads="-i --input", writes="-o --output -d"),
    "perl": _SCRIPTING,
    "python": Program("maybe", text="-c -m -W -X"),
    "rg": _RIPGREP,
    "rm": Program("write", recursive="-r -R --recursive"),
    "rsync": Program(
        "copy",
        text="--exclude --include -f --filter",
        reads="--exclude-from --include-from",
        runs="-e --rsh --files-from",
        recursive="-r --recursive -a --archive",
    ),
    "ruby": _SCRIPTING,
    "sed": _SED,
    "shred": Program("write", text="-n --iterations -s --size"),
    "sort": Program(
        text="-k --key -t --field-separator -S --buffer-size",
        writes="-o --output -T",
        runs="--compress-program --files0-from",
    ),
    "tail": _HEAD,
    "tar": Program(
        "archive",
        text="-f --file -C --directory --exclude --strip-components",
        runs="-I --use-compress-program --to-command --checkpoint-action -T --files-from",
        flags="--create --append --update --extract --checkpoint --remove-files",
    ),
    "touch": Program("write", text="-d --date -t", reads="-r --reference"),
    "tree": Program(text="-L -I -P --filelimit", writes="-o", searches_here=True),
    "truncate": Program("write", text="-s --size", reads="-r --reference"),
    "uniq": Program("write 2", text="-f -s -w"),
    "unzip": Program("maybe", text="-x -P", writes="-d"),
    "wget": Program(
        "maybe",
        text="--header -U --user-agent --post-data",
        reads="-i --input-file --post-file --body-file",
        writes="-O --output-document -o --output-file -a -P --directory-prefix",
    ),
    "xxd": Program("write 2", text="-l -s -c -g"),
    "yq": replace(_JQ, first_is_text=False, in_place="-i --inplace"),
    "zip": Program("write 1", text="-x -P", recursive="-r --recurse-paths"),
}
