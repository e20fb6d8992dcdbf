"""A tab's upload process, which lasts while the tab is connected and shows the Import view."""

from typing import TYPE_CHECKING, Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile, UploadedFileRec

if TYPE_CHECKING:
    from reviewkit.services.imports.upload import Upload


@st.cache_resource(scope="session", on_release=lambda upload: upload.close(), show_spinner=False)
def held_upload() -> "Upload":
    from reviewkit.services.imports.upload import Upload  # here, because every page loads this module

    return Upload()


def hand_over(files: list[UploadedFile], upload: "Upload") -> None:
    """Streamlit would keep each file until the tab closes, and copy it in every run. It keeps the name."""
    upload.hold([(file.file_id, file.name, file) for file in files])
    run: Any = get_script_run_ctx()
    for file in files:
        file.truncate(0)
        run.uploaded_file_mgr.add_file(
            run.session_id, UploadedFileRec(file.file_id, file.name, file.type, b"")
        )
