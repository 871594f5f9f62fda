"""`oncocds store`: back up, restore, erase and prune."""

import logging
from pathlib import Path

import click

from cds_service.cli.shared import FILE, OUTPUT, ehr_base, ehr_option, load_config, opened_store, site_config_option
from cds_service.store import backup as backups
from cds_service.store import patients, upkeep

SCRUB_SECONDS = 1800
COPIES_REMAIN = 3  # the exit status when the records are deleted, and the database still holds old copies

_NAMES = {
    "showings": "cards",
    "openings": "counts of chart openings",
    "outcomes": "items of feedback",
    "entries": "clinicians' entries",
    "quiet": "quiet periods",
    "links": "merge links",
    "parameter_files": "parameter files",
    "used_tokens": "used tokens",
    "launches": "launch records",
}


def _counted(rows: dict[str, int]) -> str:
    return ", ".join(f"{_NAMES[table]} {count:,}" for table, count in rows.items())


@click.group()
def store() -> None:
    """Look after the store. Each of these can run while the service does."""
    logging.getLogger("sqlalchemy.pool").setLevel(logging.CRITICAL)  # it logs a traceback if Ctrl-C cuts a query short


@store.command()
@click.argument("file", type=OUTPUT)
@site_config_option
def backup(file: Path, config_file: Path) -> None:
    """Write the store, as it stands at one moment, to a new FILE."""
    with opened_store(load_config(config_file)[0], upgrade=False) as opened:
        click.echo(f"Wrote {file}, which holds patient data: {_counted(backups.back_up(opened, file))}.")


@store.command()
@click.argument("file", type=FILE)
@site_config_option
@click.option("--replace", is_flag=True, help="Discard the records that the store holds now.")
def restore(file: Path, config_file: Path, replace: bool) -> None:
    """Check a backup, then make the store hold what it holds."""
    with opened_store(load_config(config_file)[0], create=True) as opened:
        click.echo(f"Restored {_counted(backups.restore(opened, file, replace))}.")


@store.command()
@click.argument("patient", nargs=-1, required=True)
@site_config_option
@ehr_option
@click.option("--no-rewrite", is_flag=True, help="Do not wait to clear old copies from the database's files.")
@click.confirmation_option(prompt="Erase all that is stored for them, clinicians' entries included?")
def erase(patient: tuple[str, ...], config_file: Path, ehr_name: str | None, no_rewrite: bool) -> None:
    """Erase each PATIENT, given by FHIR id, and the records merged with them.

    The exit status is 3 if the records are deleted, but old copies could not be cleared.
    """
    config, _ = load_config(config_file)
    base = ehr_base(config, ehr_name)
    if (ehr := config.ehr_at(base)) and ehr.export_folder:
        from cds_service.ehr.bulk.state import erase_exports

        click.echo(f"Removed {erase_exports(ehr):,} files from {ehr.export_folder}. The next export is a full one.")
        if not config.store.exists():
            return
    with opened_store(config) as opened:
        with opened.writing() as connection:
            ids, lost = patients.erase(connection, base, [id.removeprefix("Patient/") for id in patient])
        if any(lost.values()):
            click.echo(f"Erased {', '.join(ids)}: {_counted(lost)}. Earlier backups still hold them.")
        else:
            click.echo(f"Nothing is stored for {', '.join(ids)} at {base}.")
        if not (no_rewrite or upkeep.scrub(opened, 5)):
            click.echo("Waiting for a long read, such as a backup, which still holds old copies.", err=True)
            if not upkeep.scrub(opened, SCRUB_SECONDS):
                click.echo("The records are deleted, but old copies remain. Run this again later.", err=True)
                raise SystemExit(COPIES_REMAIN)
        if not no_rewrite and (why := opened.backend.overwrite_log()):
            click.echo(f"The database's write-ahead log still holds old copies, because {why}.", err=True)
            raise SystemExit(COPIES_REMAIN)


@store.command()
@site_config_option
def prune(config_file: Path) -> None:
    """Delete what has expired or is past store.retention_days, as a running service does each minute."""
    config, _ = load_config(config_file)
    with opened_store(config) as opened:
        click.echo(f"Deleted {_counted(upkeep.prune(opened, config.store.retention_days))}.")
