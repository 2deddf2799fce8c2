"""Publishes the release: to its file, the search engine and the webhook."""

from hashlib import sha256

from clickloop.errors import Blocked, Undelivered
from clickloop.steps import engine, rendering
from clickloop.store import files, releases
from clickloop.store.loop import Loop
from clickloop_client.release import FILE_NAME


def publish(loop: Loop) -> None:
    """Make all three agree with the ledger. Safe to repeat, and one's failure does not hold up another."""
    with loop.lock("release"), loop.ledger.transaction():
        releases.issue(loop, "The settings changed.")
    if not _write(loop):
        return
    failures: list[Undelivered | Blocked] = []
    for deliver in (_push_to_engine, _call_webhook):
        try:
            deliver(loop)
        except (Undelivered, Blocked) as error:
            failures.append(error)
    # Failing over a model that has fallen back would stop the pushes that could replace it.
    stopping = [failure for failure in failures if not isinstance(failure, engine.LeftOut)]
    cause, newest = " ".join(map(str, stopping)), releases.newest(loop)
    loop.ledger.set("left_out", next((str(one) for one in failures if one not in stopping), False))
    loop.ledger.set("undelivered", {"release": newest.id, "cause": cause} if newest and cause else False)
    if stopping:
        raise (Undelivered if isinstance(stopping[0], Undelivered) else Blocked)(cause)


def _write(loop: Loop) -> bytes | None:
    """The newest release's document. It is rendered only if it or its file has changed."""
    with loop.lock("release"):
        if not (release := releases.newest(loop)):
            return None
        rendered, path = rendering.render(loop, release), loop.release_path
        for name, content in rendered.files.items():
            if not (path.parent / name).is_file():
                with files.replacing(path.parent / name) as draft:
                    draft.write_bytes(content())
        document = found = path.read_bytes() if path.is_file() else b""
        if loop.ledger.get("written") != [rendered.fingerprint, sha256(found).hexdigest()]:
            if (document := rendered.document()) != found:
                with files.replacing(path) as draft:
                    draft.write_bytes(document)
            loop.ledger.set("written", [rendered.fingerprint, sha256(document).hexdigest()])
        for old in path.parent.glob(f"{loop.settings.name}.*.json"):
            if FILE_NAME.fullmatch(old.name) and old.name not in rendered.files:
                old.unlink()
        return document


def _push_to_engine(loop: Loop) -> None:
    if loop.settings.engine.kind:
        try:
            engine.sync(loop, lambda: rendering.arms(loop))
        finally:
            _write(loop)  # The release names what the engine now holds.


def _call_webhook(loop: Loop) -> None:
    if not loop.settings.release.webhook_url:
        return
    chosen, url = loop.settings.release, loop.settings.release.webhook_url.get_secret_value()
    with loop.lock("webhook"):
        # Read again under this lock, so that an older release is never sent after a newer one.
        document = _write(loop) or b""
        key = files.digest(document.decode())
        if loop.ledger.get("delivered") != files.digest(url, key):
            from clickloop import webhook

            token = chosen.webhook_token.get_secret_value() if chosen.webhook_token else None
            webhook.post(url, token, document, key, chosen.webhook_timeout_seconds)
            loop.ledger.set("delivered", files.digest(url, key))
