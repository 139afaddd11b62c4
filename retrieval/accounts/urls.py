from django.contrib.auth.views import LogoutView
from django.urls import path

from retrieval.accounts.views import entry, own, people

app_name = "accounts"
urlpatterns = [
    path("join/<slug:secret>/", entry.join, name="join"),
    path("sign-in/", entry.SignIn.as_view(), name="sign_in"),
    path("sign-out/", LogoutView.as_view(), name="sign_out"),
    path("reset/", entry.AskForReset.as_view(), name="reset"),
    path("reset/<uidb64>/<token>/", entry.ConfirmReset.as_view(), name="reset_confirm"),
    path("", own.settings, name="settings"),
    path("password/", own.ChangePassword.as_view(), name="password"),
    path("tokens/", own.tokens, name="tokens"),
    path("tokens/<int:token_id>/revoke/", own.revoke_token, name="revoke_token"),
    path("people/", people.people, name="people"),
    path("people/<int:user_id>/", people.person, name="person"),
    path("people/<int:user_id>/reset/", people.reset_link, name="reset_link"),
    path(
        "invitations/<int:invitation_id>/withdraw/",
        people.withdraw_invitation,
        name="withdraw_invitation",
    ),
]
