"""The files that services attach to approvals: their upload, storage and previews."""
