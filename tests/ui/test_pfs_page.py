def test_pfs_has_a_page_and_its_wording_changes_with_no_new_run(example, user, settle):
    user.run()
    example.go("Treatment effect")
    example.stack.currentWidget().setCurrentIndex(1)
    settle()
    assert "relapse or death" in example.page.view.section.lead
    user.choose("Treatment effect", "report.time_unit", "Months")
    user.type("Treatment effect", "report.relapse_word", "recurrence")
    settle()
    section = example.page.view.section
    assert section.title == "Recurrence-free survival" and " months (95% CI" in section.lead
    assert not example.workspace.state.stale
    assert "recurrences" in user.look("Data").view.section.lead
