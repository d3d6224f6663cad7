# Generated from schemas/operations/ by `make generate`. Do not edit.
"""AsyncOperations, with methods that block."""

from .background import blocking
from .operations import AsyncOperations


class Operations:
    write = blocking(AsyncOperations.write)
    read = blocking(AsyncOperations.read)
    edit = blocking(AsyncOperations.edit)
    view = blocking(AsyncOperations.view)
    delete = blocking(AsyncOperations.delete)
    copy = blocking(AsyncOperations.copy)
    move = blocking(AsyncOperations.move)
    mkdir = blocking(AsyncOperations.mkdir)
    history = blocking(AsyncOperations.history)
    forget = blocking(AsyncOperations.forget)
    restore = blocking(AsyncOperations.restore)
    skill_mount = blocking(AsyncOperations.skill_mount)
    skill_create = blocking(AsyncOperations.skill_create)
    skill_delete = blocking(AsyncOperations.skill_delete)
    configure = blocking(AsyncOperations.configure)
    end = blocking(AsyncOperations.end)
