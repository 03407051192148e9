"""The cmdlets whose arguments are understood, and the names that are PowerShell's own."""

import re
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Cmdlet:
    """Each text lists names, with spaces between them."""

    aliases: str = ""
    role: Literal["none", "list", "read", "write", "delete", "copy", "move", "enter"] = "none"
    positional: str = "Path"
    valued: str = ""
    switches: str = ""


CMDLETS = {
    "Add-Content": Cmdlet("ac", "write", "Path Value", "LiteralPath Encoding", "Force NoNewline"),
    "Clear-Content": Cmdlet("clc", "write", valued="LiteralPath", switches="Force"),
    "Copy-Item": Cmdlet("copy cp cpi", "copy", "Path Destination", "LiteralPath", "Recurse Force"),
    "Get-ChildItem": Cmdlet(
        "dir gci ls",
        "list",
        "Path Filter",
        "LiteralPath Include Exclude Depth",
        "Recurse Force Name File Directory Hidden",
    ),
    "Get-Content": Cmdlet(
        "cat gc type",
        "read",
        "Path",
        "LiteralPath ReadCount TotalCount Head First Tail Encoding",
        "Raw Force",
    ),
    "Get-FileHash": Cmdlet("", "read", "Path Algorithm", "LiteralPath"),
    "Get-Item": Cmdlet("gi", "list", valued="LiteralPath", switches="Force"),
    "mkdir": Cmdlet("md", "write", switches="Force"),
    "Move-Item": Cmdlet("mi move mv", "move", "Path Destination", "LiteralPath", "Force"),
    "New-Item": Cmdlet("ni", "write", valued="ItemType Type Value", switches="Force"),
    "Out-File": Cmdlet("", "write", "FilePath Encoding", "LiteralPath", "Append Force NoNewline"),
    "Remove-Item": Cmdlet(
        "del erase rd ri rm rmdir", "delete", "Path", "LiteralPath", "Recurse Force"
    ),
    "Rename-Item": Cmdlet("ren rni", "move", "Path NewName", "LiteralPath", "Force"),
    "Resolve-Path": Cmdlet("rvpa", "list", valued="LiteralPath", switches="Relative"),
    "Select-String": Cmdlet(
        "sls",
        "read",
        "Pattern Path",
        "LiteralPath Context Encoding",
        "SimpleMatch CaseSensitive NotMatch AllMatches List Quiet",
    ),
    "Set-Content": Cmdlet("sc", "write", "Path Value", "LiteralPath Encoding", "Force NoNewline"),
    "Set-Location": Cmdlet("cd chdir sl", "enter", valued="LiteralPath"),
    "Tee-Object": Cmdlet("tee", "write", "FilePath", "LiteralPath", "Append"),
    "Test-Path": Cmdlet("", "list", valued="LiteralPath PathType"),
    "Clear-Host": Cmdlet("clear cls"),
    "Format-List": Cmdlet("fl"),
    "Format-Table": Cmdlet("ft"),
    "Get-Command": Cmdlet("gcm"),
    "Get-Location": Cmdlet("gl pwd"),
    "Get-Process": Cmdlet("gps ps"),
    "Measure-Object": Cmdlet("measure"),
    "Select-Object": Cmdlet("select"),
    "Sort-Object": Cmdlet("sort"),
    "Start-Sleep": Cmdlet("sleep"),
    "Where-Object": Cmdlet("where"),
    "Write-Output": Cmdlet("echo write"),
    **dict.fromkeys(("exit", "Get-Date", "Out-Null", "Out-String", "Write-Host"), Cmdlet()),
}

PROGRAMS_ELSEWHERE = re.compile(
    r"ac|cat|clear|cp|diff|kill|ls|man|mkdir|mount|mv|ps|rm|rmdir|sc|sleep|sort|tee|write"
)
"""Aliases on Windows alone."""

_VERBS = (
    "add approve assert backup block build checkpoint clear close compare complete compress "
    "confirm connect convert convertfrom convertto copy debug deny deploy disable disconnect "
    "dismount edit enable enter exit expand export find foreach format get grant group hide import "
    "initialize install invoke join limit lock measure merge mount move new open optimize out ping "
    "pop protect publish push read receive redo register remove rename repair request reset resize "
    "resolve restart restore resume revoke save search select send set show skip split start step "
    "stop submit suspend switch sync test trace unblock undo uninstall unlock unprotect unpublish "
    "unregister update use wait watch write"
)
_KEYWORDS = (
    "begin break catch class clean configuration continue data define do dynamicparam else elseif "
    "end enum filter finally for foreach from function if in inlinescript parallel param process "
    "return sequence switch throw trap try until using var while workflow"
)
_OTHER_ALIASES = (
    "asnp cfs clhy cli clp clv cnsn compare cpp cvpa dbp diff dnsn ebp epal epcsv epsn etsn exsn "
    "fc fhx fw gal gbp gcb gcs gdr gerr ghy gin gjb gm gmo gp gpv group gsn gsnp gsv gtz gu gv "
    "gwmi h help history icm iex ihy ii ipal ipcsv ipmo ipsn irm ise iwmi iwr kill lp man mount "
    "mp nal ndr nmo npssc nsn nv ogv oh popd pushd r rbp rcjb rcsn rdr rjb rmo rnp rp rsn rsnp "
    "rujb rv rwmi sajb sal saps sasv sbp scb set shcm si sp spjb spps spsv start stz sujb sv swmi "
    "trcm wjb"
)
NOT_FOLLOWED = re.compile(
    rf"(?:{_VERBS.replace(' ', '|')})-\w+|{f'{_KEYWORDS} {_OTHER_ALIASES}'.replace(' ', '|')}"
)
"""Matches, in lower case, any other name that is not a program's."""
