unit_tests += [
    'executor/blocking/pool',
    'executor/compute/fork',
    'executor/compute/pool',
    'executor/runtime/embed',
    'executor/runtime/pinned',
    'executor/runtime/runtime',
    'executor/runtime/shutdown',
    'executor/scheduler/deque',
    'executor/scheduler/fairness',
    'executor/scheduler/idle',
    'executor/scheduler/join_handle',
    'executor/scheduler/poll_hooks',
    'executor/scheduler/waker',
    'executor/scope/scope',
    'executor/task/state',
]
fake_stack_exemptions += 'executor/compute/pool'
