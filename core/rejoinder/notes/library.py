"""A profile's notes: their sources, syncing and searching."""

import hashlib
import logging
import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path, PureWindowsPath

from filelock import FileLock, Timeout

from rejoinder.errors import IndexUnavailable, InvalidInput, NotFound
from rejoinder.files import lock_when_free, write_atomically
from rejoinder.jobs import Jobs
from rejoinder.llm.encoders import REPOSITORY, Embedder, encoder_for
from rejoinder.notes.addresses import is_address, web_address
from rejoinder.notes.excerpts import best_excerpts, by_passage
from rejoinder.notes.exclusions import (
    Contents,
    Exclusions,
    existing,
    purge,
    purge_cases,
    purge_roundtables,
    resolved,
)
from rejoinder.notes.formats import check_readable, is_private
from rejoinder.notes.index import CANDIDATES, Index, Indexing
from rejoinder.notes.records import (
    Hit,
    NoteTables,
    Read,
    SearchResult,
    Source,
    SourceKind,
    SyncReport,
    Unreadable,
    Usage,
)
from rejoinder.notes.replies import OwnReplies
from rejoinder.notes.search import RERANKER, Search, best_of_each_note, relevant
from rejoinder.notes.sites import Sites
from rejoinder.notes.sync import Sync
from rejoinder.progress import Progress, unreported
from rejoinder.settings import Configuration
from rejoinder.store.database import Database
from rejoinder.store.drafts import Citation
from rejoinder.text.input import accept

NOTES_SHOWN = 3
SAMPLED = 12  # passages
REMEMBERED = {"id", "profile_id", "path", "exclude", "literal"}  # of a source that is removed
FOLDERS = {"upload": "uploads", "example": "examples", "written": "notebook"}

logger = logging.getLogger(__name__)


class Notes:
    """Adds, syncs and searches each profile's notes."""

    def __init__(self, home: Path, database: Database, configuration: Configuration) -> None:
        self._home, self._configuration = home, configuration
        self._tables = NoteTables(database)
        self._model_file = home / "index.model"
        self._searches: dict[str, Search] = {}  # by embedding model
        # Reentrant: a sync stores the replies that were sent.
        self._syncing = FileLock(home / "sync.lock")
        self.replies = OwnReplies(self._tables, configuration, self._store)
        self.sites = Sites(home, self._tables, self._store)

    @property
    def embedder(self) -> Embedder:
        return Embedder(self.indexed_with)

    @property
    def indexed_with(self) -> str:
        """The embedding model in use. It follows the setting only through a rebuild."""
        wanted = self._configuration.load().embedding_model
        if not self._tables.passages.latest():
            return wanted
        try:
            return self._model_file.read_text(encoding="utf-8") or wanted
        except FileNotFoundError:
            return REPOSITORY  # the only one, before there was a setting
        except UnicodeDecodeError:
            return wanted

    @property
    def rebuild_offer(self) -> str | None:
        wanted = self._configuration.load().embedding_model
        if (used := self.indexed_with) == wanted:
            return None
        return f"The index uses {used}. Rebuild it to search with {wanted}."

    def add(
        self,
        profile_id: str,
        paths: Sequence[str | Path],
        exclude: Sequence[str] = (),
        *,
        reference: bool | None = None,
        address: str | None = None,
    ) -> list[Source]:
        """Register files, folders and sites, all or none; `sync` reads them. Exclusions
        accumulate. `address` is where the files are published."""
        proposed = [self.propose(profile_id, path) for path in paths]
        proposed = [Contents(Path(each.path)).excluding(each, exclude) for each in proposed]
        with self._tables.transaction():
            ids = [self._register(source).id for source in proposed]
            for source_id in ids:
                if reference is not None:
                    self.set_reference(source_id, reference)
                if address is not None:
                    self.set_address(source_id, address)
            return list(map(self._tables.sources.get, ids))

    def propose(self, profile_id: str, path: str | Path) -> Source:
        """What `add` would register, with the exclusions that it had under any name."""
        if is_address(path):  # a stranger's writing, until the user says otherwise
            site = Source(
                profile_id=profile_id, path=web_address(path), kind="site", reference=True
            )
            return self._tables.sources.latest(profile_id=profile_id, path=site.path) or site
        found, sources = existing(path), self._tables.file_sources(profile_id)
        if known := next((source for source in sources if source.path == str(found)), None):
            return known
        source, contents = Source(profile_id=profile_id, path=str(found)), Contents(found)
        for old in sources:
            if old.exclude and not os.path.exists(old.path):  # noqa: PTH110  (it never raises)
                source = contents.excluding(source, contents.still_meant(old))
        return source

    def keep(self, source: Source) -> Source:
        """Register a proposed source, or a changed one, with just the exclusions that it has."""
        with self._tables.transaction():
            stored = self._register(source)
            return self._tables.sources.change(
                stored.id, exclude=source.exclude, literal=source.literal
            )

    def upload(
        self, profile_id: str, name: str, data: bytes, kind: SourceKind = "upload"
    ) -> Source:
        """Keep a copy in the data folder, replacing an earlier upload of that name."""
        name = PureWindowsPath(name).name  # which knows both separators
        path = self._home / FOLDERS[kind] / profile_id / name
        try:
            check_readable(name, len(data))
            write_atomically(path, data)
        except OSError as error:
            raise InvalidInput(
                f"{name} was not saved: {error.strerror}.",
                "Check its name, and the data folder's free space and permissions.",
            ) from None
        except (Unreadable, ValueError) as reason:
            raise InvalidInput(f"{name} was not added.", str(reason)) from None
        try:
            with self._tables.transaction():
                return self._register(Source(profile_id=profile_id, path=str(path), kind=kind))
        except NotFound:  # the profile was deleted meanwhile
            path.unlink()
            raise

    def sources(self, profile_id: str) -> list[Source]:
        return [s for s in self._tables.sources.find(profile_id=profile_id) if not s.removed]

    def removed_sources(self, profile_id: str) -> list[Source]:
        """Those whose exclusions still hold."""
        return self._tables.sources.find(profile_id=profile_id, removed=True)

    def source_at(self, profile_id: str, path: str | Path) -> Source:
        found = web_address(path) if is_address(path) else resolved(path)
        if source := self._tables.sources.latest(profile_id=profile_id, path=str(found)):
            return source
        raise NotFound(f"{found} is not a source of notes.", "See `rejoinder notes list`.")

    def left_out(self, source: Source) -> dict[str, int]:
        """How many notes each of its exclusions leaves out. A site's are never seen."""
        return {} if source.kind == "site" else Contents(Path(source.path)).left_out(source)

    def set_address(self, source_id: str, address: str) -> Source:
        """Where its files are published, so that a reply can link to them. Empty is nowhere."""
        if self._tables.sources.get(source_id).kind == "site":
            raise InvalidInput("A site has its address already.", "Give one only for a folder.")
        return self._tables.sources.change(
            source_id, address=address.strip() and web_address(address)
        )

    def set_reference(self, source_id: str, reference: bool) -> Source:
        return self._tables.sources.change(source_id, reference=reference)

    def remove(self, source_id: str, *, forget_exclusions: bool = False) -> int:
        """Delete all that we hold of a source's text, and say how many notes it had. The user's
        own files stay, and so do the exclusions."""
        with self._tables.transaction():
            source = self._tables.sources.get(source_id)
            notes = self._tables.notes.find(source_id=source_id)
            count = sum(self._tables.remove_note(note.id) for note in notes)
            self._tables.pages.remove(source_id=source_id)
            self._tables.sources.erase(id=source_id)
            pages = {Path(note.path) for note in notes if source.kind == "site"}
            others = [other.path for other in self.sources(source.profile_id)]
            purge(
                self._tables,
                lambda path: (
                    path in pages
                    or (
                        path.is_relative_to(source.path)
                        and not any(map(path.is_relative_to, others))
                    )
                ),
                profile_id=source.profile_id,
            )
            if source.exclude and not forget_exclusions:
                kept = source.model_dump(include=REMEMBERED, by_alias=False)
                kind: SourceKind = "site" if source.kind == "site" else "path"
                self._tables.sources.add(
                    Source(**kept, kind=kind, reference=kind == "site", removed=True)
                )
            if source.is_our_copy:  # before the commit, so that a kill leaves no stray copy
                Path(source.path).unlink(missing_ok=True)
        return count

    def count(self, **where: str) -> int:
        """Notes by `profile_id` or `source_id`."""
        return self._tables.notes.count(**where)

    def usage(self, profile_id: str) -> list[Usage]:
        """The notes that drafts have had as evidence, the most used first."""
        return self._tables.usage(profile_id)

    def state(self, profile_id: str) -> str | None:
        """Changes whenever a search might find something else. None while indexing."""
        if self.still_indexing(profile_id):
            return None
        settings = self._configuration.load()
        sources = [(source.signature, source.exclude) for source in self.sources(profile_id)]
        state = (sources, self.indexed_with, settings.min_relevance, settings.sure_relevance)
        return hashlib.sha256(ascii(state).encode()).hexdigest()[:16]

    def sync(self, profile_id: str, progress: Progress = unreported) -> SyncReport:
        """The files, and the sites that are due."""
        return self.sync_files(profile_id, progress) + self.sites.refresh(profile_id, progress)

    def sync_files(self, profile_id: str, progress: Progress = unreported) -> SyncReport:
        with self._turn(progress):
            report = self._sync(profile_id, progress)
            while self.replies.unlearnt(profile_id, 1):
                progress("Indexing the replies that you sent")
                self.replies.learn_sent(profile_id, progress)
            return report

    def sync_is_due(self, profile_id: str) -> bool:
        if self.replies.unlearnt(profile_id, 1):
            return True
        return Sync(self._tables, profile_id, unreported).due()

    def rebuild(self, profile_id: str, progress: Progress = unreported) -> SyncReport:
        """Sync into a new index, with the embedding model that the settings name."""
        wanted = self._configuration.load().embedding_model
        Embedder(wanted).embed([], progress)  # a model that can't be had leaves the index as it is
        with self._turn(progress):
            profile_ids = self._start_afresh(wanted)
            return {each: self._sync(each, progress) for each in profile_ids}[profile_id]

    def mend_index(self, progress: Progress = unreported) -> str:
        """Check it against the stored text, and say what had to be done. No file is read."""
        with self._turn(progress):
            return self._mend(progress)

    def index_for(self, model: str) -> None:
        """For stored notes that came without their vectors; `mend_index` then makes those."""
        write_atomically(self._model_file, model.encode())

    def erase(self, profile_id: str) -> None:
        """What a profile has outside the store: its vectors, and the notes that we keep for it."""
        for folder in FOLDERS.values():
            shutil.rmtree(self._home / folder / profile_id, ignore_errors=True)
        with self._turn(unreported):
            self._index.drop(profile_id)

    def search(self, profile_id: str, text: str, progress: Progress = unreported) -> SearchResult:
        """The best passage of each of the best notes, whether or not they answer."""
        hits = self._passages(profile_id, [accept(text, "search text")], progress)
        return SearchResult(
            answerable=bool(relevant(hits, self._configuration.load())),
            score=hits[0].score if hits else 0,
            hits=best_of_each_note(hits)[:NOTES_SHOWN],
            notes_incomplete=self.incomplete(profile_id),
        )

    def candidates(
        self, profile_id: str, queries: Sequence[str], progress: Progress = unreported
    ) -> list[Hit]:
        """Best first, with no threshold: only a reader can tell whether one answers."""
        return self._passages(profile_id, queries, progress)[:CANDIDATES]

    def reranked(
        self, hits: Sequence[Hit], queries: Sequence[str], progress: Progress
    ) -> list[Hit]:
        encoder_for(RERANKER).load(progress)
        return self._search.reranked(hits, queries)

    def excerpts(
        self,
        hits: Sequence[Hit],
        queries: Sequence[str],
        progress: Progress,
        asked: Sequence[str] = (),
    ) -> list[Hit]:
        """The best paragraphs and rows, as many as a small model can read in good time."""
        encoder_for(RERANKER).load(progress)
        room = self._configuration.load().evidence_characters
        return best_excerpts(hits, queries, asked, self.embedder, room)

    def everything(self, profile_id: str, size: int) -> list[Hit]:
        """Every passage, if together they have no more bytes than that."""
        return self._search.everything(profile_id, size) if size else []

    def evidence(self, profile_id: str, queries: Sequence[str], *, condensed: bool) -> list[Hit]:
        """A few passages that score as relevant, for a job that has no reader to rule any out."""
        settings = self._configuration.load()
        hits = relevant(self._passages(profile_id, queries, unreported), settings)
        hits = hits[: min(NOTES_SHOWN, settings.max_passages)]
        return by_passage(self.excerpts(hits, queries, unreported)) if condensed and hits else hits

    def any_for(self, profile_id: str) -> bool:
        """Whether a search could find anything."""
        return bool(self.count(profile_id=profile_id) or self.replies.unlearnt(profile_id, 1))

    def sample(self, profile_id: str) -> list[str]:
        """Enough text to tell what the notes are about."""
        passages = self._tables.passages.find(profile_id=profile_id, limit=SAMPLED)
        return [passage.searchable for passage in passages]

    def incomplete(self, profile_id: str) -> bool:
        """Whether a search may miss notes that have been added."""
        sites = (source for source in self.sources(profile_id) if source.kind == "site")
        return any(not site.synced_at for site in sites) or self.still_indexing(profile_id)

    def still_indexing(self, profile_id: str) -> bool:
        if self._has_unread_files(profile_id):
            return True
        stored = self._tables.passages.count(profile_id=profile_id)
        try:
            return stored > 0 and self._index.count(profile_id) < stored
        except IndexUnavailable:
            return True  # the next search or sync mends it

    def purge_excluded(self, profile_id: str, opportunity_id: str) -> None:
        """For a note that was excluded while a draft was being written from it."""
        covered = Exclusions(self._tables.file_sources(profile_id)).cover
        purge(self._tables, covered, opportunity_id=opportunity_id)

    def purge_case(self, profile_id: str, case_id: str) -> None:
        """Frozen evidence meets no search, and a private mark can't wait for the next sync."""
        purge_cases(self._tables, self._withheld(profile_id), id=case_id)

    def purge_roundtable(self, profile_id: str, roundtable_id: str) -> None:
        purge_roundtables(self._tables, self._withheld(profile_id), id=roundtable_id)

    def withholds_any(self, profile_id: str, paths: Sequence[str]) -> bool:
        return any(map(self._withheld(profile_id), map(Path, paths)))

    def still_shown(self, profile_id: str, citations: Sequence[Citation]) -> list[Citation]:
        withheld = self._withheld(profile_id)
        return [citation for citation in citations if not withheld(Path(citation.source))]

    def _withheld(self, profile_id: str) -> Callable[[Path], bool]:
        covered = Exclusions(self._tables.file_sources(profile_id)).cover
        return cache(lambda path: path.is_absolute() and (covered(path) or is_private(path)))

    def close(self) -> None:
        """Release the index's files. The next use opens them again."""
        Index(self._home, self._configuration, REPOSITORY).close()

    @property
    def _index(self) -> Index:
        return Index(self._home, self._configuration, self.indexed_with)

    @property
    def _search(self) -> Search:
        if (name := self.indexed_with) not in self._searches:
            index = Index(self._home, self._configuration, name)
            self._searches[name] = Search(self._tables, index, Embedder(name))
        return self._searches[name]

    def _turn(self, progress: Progress) -> AbstractContextManager[None]:
        return lock_when_free(self._syncing, lambda: progress("Waiting for another sync to finish"))

    def _passages(self, profile_id: str, queries: Sequence[str], progress: Progress) -> list[Hit]:
        """The index is a cache: one that is unfinished or damaged is put right first."""
        if self.replies.unlearnt(profile_id, 1):
            with suppress(Timeout), self._syncing.acquire(blocking=False):  # or that sync will
                self.replies.learn_sent(profile_id, progress)
        if self._tables.passages.latest(profile_id=profile_id):
            self._index.start()
            self.embedder.embed([], progress)
        if self.still_indexing(profile_id):
            self._resume(profile_id, progress)
        try:
            return self._search.passages(profile_id, queries)
        except IndexUnavailable as error:
            logger.warning("Repairing the index. %s", error)
            self.mend_index(progress)
            return self._search.passages(profile_id, queries)

    def _resume(self, profile_id: str, progress: Progress) -> None:
        """A sync that the user cancelled reads no more files. One that is at work is waited for
        only while there is nothing to search."""
        last = Jobs(self._tables.database).current("sync", profile_id)
        cancelled, searchable = last and last.status == "cancelled", False
        with suppress(IndexUnavailable):
            searchable = self._index.count(profile_id) > 0
        if cancelled and searchable:
            return
        with (
            suppress(Timeout),
            self._syncing.acquire(blocking=False) if searchable else self._turn(progress),
        ):
            if not cancelled and self._has_unread_files(profile_id):
                self._sync(profile_id, progress)
            elif self.still_indexing(profile_id):
                self._mend(progress)

    def _sync(self, profile_id: str, progress: Progress) -> SyncReport:
        indexing = self._indexing(self.indexed_with)
        indexing.index.start()
        if not self._tables.passages.latest():  # no model is settled on until it has made a vector
            write_atomically(self._model_file, b"")
        report = (sync := Sync(self._tables, profile_id, progress)).run()
        try:
            indexing.catch_up(profile_id, progress)
        except IndexUnavailable:
            self._mend(progress)
        sync.finish()
        return report

    def _has_unread_files(self, profile_id: str) -> bool:
        return any(not s.synced_at and s.kind != "site" for s in self.sources(profile_id))

    def _store(self, read: list[Read], progress: Progress) -> int:
        if not read:
            return 0
        with self._turn(progress):
            try:
                return self._indexing(self.indexed_with).put(read, progress)
            except IndexUnavailable:
                self._mend(progress)
                return self._indexing(self.indexed_with).put(read, progress)

    def _mend(self, progress: Progress) -> str:
        model = self.indexed_with
        if not self._tables.passages.latest():
            self._start_afresh(model)  # there is nothing to keep
            return ""
        indexing = self._indexing(model)
        indexing.embedder.embed([], progress)  # or its failure would pass for the index's
        if damage := indexing.damage():
            progress("Repairing the index of your notes")
            self._start_afresh(model)
        try:
            added = sum(indexing.catch_up(each, progress) for each in self._tables.profiles.ids())
        except IndexUnavailable:
            damage = "it couldn't be written"
            added = sum(indexing.catch_up(each, progress) for each in self._start_afresh(model))
        if damage:
            return f"The index was damaged ({damage}), and is rebuilt."
        return f"Passages that the index lacked, and now has: {added:,}." if added else ""

    def _indexing(self, model: str) -> Indexing:
        index = Index(self._home, self._configuration, model)
        return Indexing(self._tables, index, Embedder(model), self._model_file)

    def _start_afresh(self, model: str) -> list[str]:
        """The profiles share the index's folder, so all of them must be embedded again."""
        self._index.discard(profile_ids := self._tables.profiles.ids())
        write_atomically(self._model_file, model.encode())
        return profile_ids

    def _register(self, new: Source) -> Source:
        sources = self._tables.sources
        old = sources.latest(profile_id=new.profile_id, path=new.path) or sources.add(new)
        return sources.change(
            old.id,
            removed=False,
            due_at=None,
            exclude=list(dict.fromkeys(old.exclude + new.exclude)),
            literal=list(dict.fromkeys(old.literal + new.literal)),
        )
