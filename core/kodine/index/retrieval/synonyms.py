"""Words that people and code use for one thing, so that "erase" also finds `delete`."""

from functools import cache

from kodine.index.terms import terms_in

_GROUPS = """
    add append insert, alert notify notification toast, argument arg parameter param,
    authenticate auth login signin, authorize permission, cancel abort, caption label title,
    check validate verify, choose pick select, clear reset purge, column col,
    configuration config settings preferences options, convert transform, copy duplicate clone,
    create new build, database db, delete remove erase drop, dialog modal popup,
    directory dir folder, document doc, edit update change modify, email mail,
    environment env, error exception failure, fetch download request, find search lookup,
    finish complete done, hide collapse fold, image img picture, initialize init setup,
    job task, language locale translation, link url, load read, maximum max limit,
    message msg, minimum min, move reorder, number num count, password pwd passwd,
    remember cache, repository repo, run execute exec, save store write persist,
    send submit emit, show display render, sort order, sound audio, start begin launch,
    stop close shutdown quit exit, temporary temp tmp, undo revert rollback, wait delay sleep
"""


@cache
def synonyms_by_term() -> dict[str, list[str]]:
    """For each term that has any, the other terms of its group."""
    groups = [list(dict.fromkeys(terms_in(group))) for group in _GROUPS.split(",")]
    return {term: [t for t in group if t != term] for group in groups for term in group}
