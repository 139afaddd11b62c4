"""Who may use each URL, and by which methods. A URL that is missing here fails the tests."""

from dataclasses import dataclass

from django.urls import URLResolver, get_resolver

NO_ONE = frozenset()
ADMINISTRATOR = frozenset({"administrator"})
OWNER = frozenset({"owner"})
COLLEAGUES = frozenset({"editor", "viewer"})
EDITORS = OWNER | {"editor"}
MEMBERS = OWNER | COLLEAGUES
USERS = MEMBERS | ADMINISTRATOR | {"outsider"}
LINK_HOLDER = frozenset({"link holder"})
EVERYONE = USERS | LINK_HOLDER | {"revoked link holder", "expired link holder", "anonymous"}

# Members see these under /experiments/, and the holder of a link under /shared/.
RESULT_VIEWS = """
    results:overview results:classes results:tests results:paper results:definitions
    results:queries results:query results:confusion results:pairs results:mislabelled
    results:exports results:download results:plot results:thumbnail results:preview
    explanations:match explanations:image explanations:walls explanations:wall explanations:cover
"""

TABLE = [
    (EVERYONE, "GET", "healthz api:api-root api:openapi-json api:openapi-view"),
    (EVERYONE, "GET POST", "accounts:sign_in accounts:reset"),
    (EVERYONE, "GET POST", "accounts:join accounts:reset_confirm"),  # given the link's secret
    (NO_ONE, "GET POST", "api:unknown"),
    # A user's own pages. The walk checks that they show nothing of anyone else's.
    (USERS, "GET POST", """
        accounts:settings accounts:password accounts:tokens collections:new dashboard:sample
    """),
    (USERS, "GET", """
        dashboard:home dashboard:activity collections:list experiments:list experiments:new
        experiments:parameters search:home sharing:list
        api:list_collections api:list_experiments api:list_jobs api:list_links api:list_methods
        api:list_studies
    """),
    (USERS, "POST", "accounts:sign_out api:create_collection"),
    (ADMINISTRATOR, "GET POST", "accounts:people accounts:person"),
    (ADMINISTRATOR, "POST", "accounts:reset_link accounts:withdraw_invitation"),
    (MEMBERS, "GET", RESULT_VIEWS),
    (LINK_HOLDER, "GET", " ".join(f"sharing:{name}" for name in RESULT_VIEWS.split())),
    (MEMBERS, "GET", """
        collections:detail collections:image collections:original collections:thumbnail
        collections:preview collections:classes collections:duplicates collections:history
        collections:export explanations:search_match
        experiments:detail experiments:runs jobs:progress search:collection search:export
        sharing:members sharing:links sharing:report
        api:get_collection api:export_collection api:list_images api:get_thumbnail api:get_original
        api:get_experiment api:get_job api:get_results api:list_queries api:list_exports
        api:get_export api:get_offline_report api:search_by_image api:list_members
    """),
    (MEMBERS, "POST", "search:upload results:prepare api:search_by_file api:prepare_full_rankings"),
    (COLLEAGUES, "POST", "sharing:leave"),
    (EDITORS, "GET", """
        collections:upload collections:import collections:import_report
        api:get_upload api:list_files
    """),
    (EDITORS, "GET POST", """
        collections:edit collections:labels experiments:design experiments:edit experiments:delete
    """),
    (EDITORS, "POST", """
        collections:relabel collections:remove collections:merge collections:label_file
        collections:remove_copies collections:open_upload collections:pieces
        collections:start_import collections:discard_import
        experiments:estimate experiments:upload experiments:study experiments:study_estimate
        experiments:combine jobs:cancel jobs:retry
        api:relabel_images api:remove_images api:open_upload api:send_files api:send_piece
        api:start_upload api:launch_experiment api:launch_study api:send_run_file api:compare_runs
        api:cancel_job api:retry_job api:correct_labels
    """),
    (EDITORS, "PATCH", "api:change_collection api:change_experiment"),
    (EDITORS, "DELETE", "api:discard_upload api:delete_experiment"),
    (OWNER, "GET", "search:query_picture"),
    (OWNER, "GET POST", "collections:delete"),
    (OWNER, "POST", """
        accounts:revoke_token sharing:set_role sharing:remove sharing:links sharing:revoke
        api:create_link
    """),
    (OWNER, "PUT", "api:set_role"),
    (OWNER, "DELETE", "api:delete_collection api:revoke_link api:remove_member"),
]  # fmt: skip

RULES = {}  # by URL name, then by method
for audience, methods, names in TABLE:
    for name in names.split():
        RULES.setdefault(name, {}).update(dict.fromkeys(methods.split(), audience))


@dataclass(frozen=True)
class Url:
    name: str
    route: str
    arguments: tuple


def every_url(patterns=None, route="/", namespaces=(), arguments=()):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        place = route + str(pattern.pattern)
        names = (*arguments, *pattern.pattern.regex.groupindex)
        if isinstance(pattern, URLResolver):
            spaces = (*namespaces, pattern.namespace) if pattern.namespace else namespaces
            yield from every_url(pattern.url_patterns, place, spaces, names)
        else:
            yield Url(":".join([*namespaces, pattern.name or place]), place, names)
