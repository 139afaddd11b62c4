def test_the_production_settings_pass_the_deployment_check(site):
    arguments = ["django", "check", "--deploy", "--fail-level", "WARNING"]
    checked = site.cbir(*arguments, CBIR_PUBLIC_URL="https://cbir.lab.example")
    assert checked.returncode == 0, checked.stderr
    assert "no issues (0 silenced)" in checked.stdout
