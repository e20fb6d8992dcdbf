"""Findings of the checks, shown the same way in every view."""

from collections.abc import Iterable

import streamlit as st

from reviewkit.domain.bedrock.checks import Finding
from reviewkit.ui.widgets import plain, warn


def show_findings(findings: Iterable[Finding]) -> None:
    for finding in findings:
        if finding.severity == "error":
            st.error(plain(finding.message), icon=":material/error:")
        elif finding.severity == "warning":
            warn([finding.message])
        else:
            st.success(plain(finding.message), icon=":material/check_circle:")
