"""What turns any planner into a policy: targets, replanning, and rules that keep plans safe."""
