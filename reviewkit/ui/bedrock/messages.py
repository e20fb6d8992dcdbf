"""Findings of the checks, shown the same way in every view."""

from collections.abc import Iterable

import streamlit as st

from reviewkit.domain.bedrock.checks import Finding
from reviewkit.ui.widgets import plain, warn


def show_findings(findings: Iterable[Finding]) -> None:
    passed = []
    for finding in findings:
        if finding.severity == "error":
            st.error(plain(finding.message), icon=":material/error:")
        elif finding.severity == "warning":
            warn([finding.message])
        else:
            passed.append(plain(finding.message))
    if passed:
        st.success("  \n".join(passed), icon=":material/check_circle:")
