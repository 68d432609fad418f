"""SCIM 2.0, by which a company's directory manages people and groups.

It loads the SCIM libraries, so nothing imports it before the first SCIM request.
"""
