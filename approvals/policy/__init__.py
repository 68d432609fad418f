"""What rules decide, who is asked and when: pure functions of a policy, a draft and the time."""
