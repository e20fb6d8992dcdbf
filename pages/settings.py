from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import streamlit as st

from reviewkit.services import access, audit_log, workspace
from reviewkit.ui.account import has_oidc
from reviewkit.ui.session import context
from reviewkit.ui.widgets import download, heading, plain, switch

ctx = context()
heading("Settings", "What this workspace is connected to, its backups, and who did what.")


def fact(title: str, value: str, advice: str) -> None:
    with st.container(border=True, gap="xsmall"):
        st.markdown(f"**{title}:** {plain(value)}")
        st.caption(advice)


def connections() -> None:
    found = workspace.connections(ctx)
    ways = "Personal links and OIDC" if has_oidc() else "Personal links"
    fact(
        "Sign-in",
        ways if access.team_mode(ctx) else "None, on this machine only",
        "`reviewkit serve --team` turns it on. OIDC is set up in Streamlit's `secrets.toml`.",
    )
    fact("Database", found.database, "`REVIEWKIT_DATABASE_URL` names a PostgreSQL database.")
    fact(
        "Judge endpoints",
        ", ".join(found.endpoints) or "None",
        "Add an OpenAI-compatible server with `REVIEWKIT_ENDPOINTS__<NAME>__URL` and `…__API_KEY`.",
    )
    fact(
        "AWS credentials",
        found.aws_credentials or "None found",
        "AWS is not asked, so this cannot tell whether they work, and cannot see an EC2 instance's role.",
    )
    fact("AWS Region", found.aws_region or "None found", "Set `AWS_REGION`, or a Region in your profile.")


def backup() -> None:
    name = f"reviewkit-{datetime.now(UTC):%Y-%m-%d}.db"

    def file() -> bytes:
        with TemporaryDirectory() as folder:
            workspace.backup(ctx, Path(folder) / name)
            return (Path(folder) / name).read_bytes()

    st.write(
        "One file holds every dataset, rubric, rating and person, sealed samples included, but no key, link "
        "or session. People can go on working while it is made."
    )
    download("Download a backup", file, name, type="primary")
    st.caption(
        "`reviewkit workspace backup FILE` does the same, and `reviewkit workspace restore FILE` reads it."
    )


def audit() -> None:
    with st.container(horizontal=True):
        only = audit_log.Filter(
            st.selectbox(
                "Person", [each.person.name for each in access.members(ctx)], None, placeholder="Anyone"
            ),
            st.selectbox("Action", audit_log.actions(ctx), None, placeholder="Any"),
            st.text_input("Target contains"),
            st.date_input("From", None),
            st.date_input("To", None),
        )
    if not (events := audit_log.events(ctx, only, audit_log.SHOWN)):
        st.info(
            "Nothing is recorded that matches. Imports, rounds, runs, approvals and sign-ins appear here."
        )
        return
    titles = {column: column.capitalize() for column in audit_log.COLUMNS}
    st.dataframe([audit_log.in_words(event) for event in events], column_config=titles)
    if len(events) == audit_log.SHOWN:
        st.caption(f"These are the newest {audit_log.SHOWN}. The download has them all.")
    download("Download", lambda: audit_log.export(ctx, only), "audit-log.csv", type="tertiary")


views = {"Connections": connections, "Backup": backup, "Audit log": audit}
views[switch(list(views))]()
