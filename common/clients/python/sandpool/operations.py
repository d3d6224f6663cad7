# Generated from schemas/operations/ by `make generate`. Do not edit.
"""The methods that only send their fields. conversation.py has those that do more."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .envelope import Envelope
from .results import Result

if TYPE_CHECKING:
    from typing_extensions import Unpack


class AsyncOperations(ABC):
    @abstractmethod
    async def call(self, /, op: str, **fields: Any) -> Result:
        """Send any operation and wait for its result."""

    async def write(
        self,
        path: str,
        text: str,
        **envelope: Unpack[Envelope],
    ) -> Result:
        """Stores text as a file.

        `path`: The file to create or replace.
        `text`: The file's whole content, up to `limits.write_mb`.
        The result's `files`: This file, or nothing if it had that content already.
        """
        return await self.call(
            "write",
            path=path,
            text=text,
            **envelope,
        )

    async def read(
        self,
        path: str,
        *,
        offset: int | None = None,
        limit: int | None = None,
        column: int | None = None,
        encoding: str | None = None,
        **envelope: Unpack[Envelope],
    ) -> Result:
        """Returns lines of a text file.

        `path`: The file to read.
        `offset`: The first line to return, counted from 1. If it is past the end, `text` is empty
        and there is a warning.
        `limit`: The most lines to return.
        `column`: The character of the first line to start at, counted from 1. Use it to reach the
        rest of a very long line.
        `encoding`: The file's encoding, such as `WINDOWS-1251`, `GBK` or `CP932`. Any name that
        `iconv -l` lists on the node will do, without its slashes and in either letter case.
        The result's `text`: The lines as UTF-8, with their own line ends and without line numbers.
        The result's `total_lines`: The number of lines in the whole file. LF, CRLF and CR each end
        a line.
        The result's `truncated`: Whether the lines that were asked for were cut at 64,000
        characters. A warning then gives the `offset` or `column` to read on with.
        The result's `encoding`: The encoding that the file was read in. An older pool leaves it
        out.
        """
        return await self.call(
            "read",
            path=path,
            offset=offset,
            limit=limit,
            column=column,
            encoding=encoding,
            **envelope,
        )

    async def edit(
        self,
        path: str,
        old: str,
        new: str,
        *,
        all: bool | None = None,
        encoding: str | None = None,
        **envelope: Unpack[Envelope],
    ) -> Result:
        """Replaces text in a file.

        `path`: The file to change.
        `old`: The exact text to find. It must not be empty.
        `new`: The text to put in its place. A NUL, or a character that the file's encoding lacks,
        is rejected as `invalid_job`.
        `all`: Whether to replace every occurrence. Otherwise there must be exactly one.
        `encoding`: The file's encoding, in which `new` is written too. The warnings of `read`
        apply.
        The result's `diff`: The change as a unified diff. Beyond 64,000 bytes it is abridged, with
        a warning.
        The result's `files`: This file, or nothing if it did not change.
        """
        return await self.call(
            "edit",
            path=path,
            old=old,
            new=new,
            all=all,
            encoding=encoding,
            **envelope,
        )

    async def view(
        self,
        path: str,
        *,
        page: int | None = None,
        **envelope: Unpack[Envelope],
    ) -> Result:
        """Renders an image, or a page of a PDF or an Office file.

        `path`: The file to render.
        `page`: The page, slide, sheet or frame, counted from 1. One past the end is rejected as
        `not_found`.
        The result's `data`: The picture.
        The result's `mime`: The picture's media type, which is `image/png` or `image/jpeg`.
        The result's `width`: The picture's width, which is at most 2,000 pixels.
        The result's `height`: The picture's height, which is at most 2,000 pixels.
        The result's `pages`: The number of pages, slides, parts of sheets or frames in the file.
        """
        return await self.call(
            "view",
            path=path,
            page=page,
            **envelope,
        )

    async def delete(
        self,
        path: str,
        *,
        purge: bool | None = None,
        **envelope: Unpack[Envelope],
    ) -> Result:
        """Deletes a file or a folder.

        `path`: The file or folder to delete.
        `purge`: Whether to erase it from every revision as well. The path may then be one that only
        earlier revisions have.
        The result's `files`: The files that were deleted from the current workspace.
        """
        return await self.call(
            "delete",
            path=path,
            purge=purge,
            **envelope,
        )

    async def copy(
        self,
        files: Sequence[Mapping[str, Any]],
        *,
        skip_missing: bool | None = None,
        **envelope: Unpack[Envelope],
    ) -> Result:
        """Copies files from any of the tenant's conversations.

        `files`: From 1 to 1,000 things to copy. Each has a `source`, and may have a `destination`,
        the `conversation` and `revision` to take it from, and the `sha256` that it must have.
        `skip_missing`: Whether to pass over a source that does not exist, instead of rejecting the
        job as `not_found`.
        The result's `files`: The files that are new, or differ from the stored version.
        The result's `missing`: The destination of each item that `skip_missing` passed over.
        """
        return await self.call(
            "copy",
            files=files,
            skip_missing=skip_missing,
            **envelope,
        )

    async def move(
        self,
        source: str,
        destination: str,
        *,
        overwrite: bool | None = None,
        **envelope: Unpack[Envelope],
    ) -> Result:
        """Renames a file or a folder.

        `source`: The file or folder to move.
        `destination`: Its whole new path, which may not lie inside it. Missing folders are made. If
        something else has that path, the job is rejected as `already_exists`.
        `overwrite`: Whether a file may replace another file. A folder never replaces and is never
        replaced.
        The result's `files`: Each file under its new path, and as deleted under its old one.
        The result's `source`: The old path, as it was stored.
        The result's `destination`: The new path, as it is stored.
        """
        return await self.call(
            "move",
            source=source,
            destination=destination,
            overwrite=overwrite,
            **envelope,
        )

    async def mkdir(
        self,
        path: str,
        **envelope: Unpack[Envelope],
    ) -> Result:
        """Makes a folder.

        `path`: The folder to make. If a file has that path, the job is rejected as
        `already_exists`.
        The result's `created`: Whether the folder is new. One that exists already is no error.
        """
        return await self.call(
            "mkdir",
            path=path,
            **envelope,
        )

    async def history(
        self,
        *,
        after: int | None = None,
        limit: int | None = None,
        whole: bool | None = None,
        **envelope: Unpack[Envelope],
    ) -> Result:
        """Returns a page of the journal.

        `after`: The page starts after the entry with this number.
        `limit`: The most entries to return. A page never has more than 1,000.
        `whole`: Whether to give lists of files in full, however long they are.
        The result's `history`: The entries of this page.
        The result's `more`: Whether more entries follow. To get them, ask again with the last
        `entry` as `after`.
        The result's `oldest_revision`: The earliest revision that has not been pruned.
        The result's `skills`: The mounted skills that a run of this job's `user` would have.
        The result's `enabled`: Whether runs are allowed, which `configure` decides.
        The result's `contexts`: The `name` of each context that has variables now, and their `size`
        in bytes, if any has.
        The result's `ttl_s`: The conversation's `ttl_s`, if `configure` has set one.
        The result's `metadata`: Its `metadata`, likewise.
        """
        return await self.call(
            "history",
            after=after,
            limit=limit,
            whole=whole,
            **envelope,
        )

    async def forget(
        self,
        *,
        context: str | None = None,
        **envelope: Unpack[Envelope],
    ) -> Result:
        """Drops the variables of a context.

        `context`: The context to empty. One that has no variables is no error.
        The result's `forgotten`: The contexts that had variables, and now have none.
        """
        return await self.call(
            "forget",
            context=context,
            **envelope,
        )

    async def restore(
        self,
        revision: int,
        **envelope: Unpack[Envelope],
    ) -> Result:
        """Brings back the files of an earlier revision.

        `revision`: The revision to bring back, where 0 is the empty workspace. One that was pruned
        or does not exist yet is rejected as `not_found`.
        The result's `files`: The files that this changed.
        """
        return await self.call(
            "restore",
            revision=revision,
            **envelope,
        )

    async def skill_mount(
        self,
        name: str,
        **envelope: Unpack[Envelope],
    ) -> Result:
        """Makes a skill available to later runs.

        `name`: The skill to mount.
        The result's `text`: The skill's instructions, which are its `SKILL.md`.
        """
        return await self.call(
            "skill_mount",
            name=name,
            **envelope,
        )

    async def skill_create(
        self,
        name: str,
        description: str,
        text: str,
        *,
        paths: Sequence[str] | None = None,
        **envelope: Unpack[Envelope],
    ) -> Result:
        """Makes a skill.

        `name`: The skill's name. `docx`, `pptx` and `xlsx` are rejected as `forbidden`; `pdf`
        replaces the built-in skill.
        `description`: When to use the skill, as one line of 1 to 1,024 characters.
        `text`: The instructions, which become its `SKILL.md`. The front matter gets `name` and
        `description`, and keeps any other keys.
        `paths`: Files or folders of the workspace to copy into the skill, at the same relative
        paths.
        The result's `replaced`: Whether it replaced a skill of the same owner. An older pool leaves
        it out.
        """
        return await self.call(
            "skill_create",
            name=name,
            description=description,
            text=text,
            paths=paths,
            **envelope,
        )

    async def skill_delete(
        self,
        name: str,
        **envelope: Unpack[Envelope],
    ) -> Result:
        """Deletes one of the tenant's skills, or one of the user's own.

        `name`: The skill to delete. A built-in skill is rejected as `forbidden`, and so is the
        tenant's if the job names a `user`.
        """
        return await self.call(
            "skill_delete",
            name=name,
            **envelope,
        )

    async def configure(
        self,
        *,
        enabled: bool | None = None,
        ttl_s: int | None = None,
        metadata: Mapping[str, str] | None = None,
        **envelope: Unpack[Envelope],
    ) -> Result:
        """Changes a conversation's settings.

        `enabled`: If this is false, each later `run` is rejected as `disabled`. The files stay, and
        all other operations work.
        `ttl_s`: The conversation is erased once it has been idle for this many seconds, and 0 takes
        that back. It cannot outlast `retention_hours`, and a longer time gets a warning.
        `metadata`: Your own notes, which replace all earlier ones. There may be 64, and 8 KB of
        names and texts in all. The pool only keeps them, and runs do not see them.
        The result's `enabled`: Whether runs are now allowed.
        The result's `ttl_s`: The time to live, if there is one.
        The result's `metadata`: The notes, if there are any.
        """
        return await self.call(
            "configure",
            enabled=enabled,
            ttl_s=ttl_s,
            metadata=metadata,
            **envelope,
        )

    async def end(
        self,
        **envelope: Unpack[Envelope],
    ) -> Result:
        """Erases the conversation's files, history and settings."""
        return await self.call(
            "end",
            **envelope,
        )
