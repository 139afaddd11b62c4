import pytest
from django.contrib.auth.models import User

from tests.support.site import PASSWORD


@pytest.fixture
def administrator(db):
    return User.objects.create_superuser("administrator", password=PASSWORD)
