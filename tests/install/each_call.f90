! each_call CASE TOTAL TOTAL AMBER_TOTAL: goes through the module, against closed forms and OpenMM's energies for the
! first two frames of tests/data/ala2-obc, and for its prmtop.
module callbacks
    use, intrinsic :: iso_c_binding
    use erg
    implicit none
contains
    integer(c_int) function add_distances(context, part) bind(c)
        type(c_ptr), value :: context
        type(erg_contact_part), intent(in) :: part
        type(erg_contact), pointer :: pairs(:)
        real(c_double), pointer :: total
        call c_f_pointer(context, total)
        call c_f_pointer(part%pairs, pairs, [part%count])
        total = total + sum(pairs%distance)
        add_distances = 0
    end function

    integer(c_int) function stop_at_once(context, share_done) bind(c)
        type(c_ptr), value :: context
        real(c_double), value :: share_done
        stop_at_once = merge(1, 0, share_done >= 0 .and. .not. c_associated(context))
    end function

    integer(c_int) function interrupt(context) bind(c)
        type(c_ptr), value :: context
        interrupt = merge(0, 1, c_associated(context))
    end function
end module

program each_call
    use callbacks
    implicit none
    integer, parameter :: dp = c_double
    real(dp), parameter :: sigma = 0.3_dp, epsilon = 0.8_dp
    type(erg_client) :: client
    type(erg_model) :: model
    type(erg_handle) :: handle
    character(:), allocatable :: text
    character(1000) :: folder

    call get_command_argument(1, folder)
    call ok('connect', erg_connect(client, engine='cpu   '))
    call expect('engine', erg_engine(client) // '.' == 'cpu.')
    call expect('socket', index(erg_socket(client), '.sock') > 0)
    call ok('status', erg_daemon_status(client, text))
    call expect('status', index(text, '"' // ERG_VERSION // '"') > 0 .and. text(len(text):) == '}')
    call files()
    call names()
    call custom_force()
    call open_argon_pair()
    call moves()
    call analyses()
    call finish()
    call finish()
    call erg_disconnect(client)
    print '(a)', 'done'

contains

    subroutine expect(what, holds)
        character(*), intent(in) :: what
        logical, intent(in) :: holds
        if (.not. holds) error stop 'wrong: ' // what // ' (last error: ' // erg_message() // ')'
    end subroutine

    subroutine ok(what, code)
        character(*), intent(in) :: what
        integer, intent(in) :: code
        call expect(what, code == 0)
    end subroutine

    subroutine near(what, got, wanted)
        character(*), intent(in) :: what
        real(dp), intent(in) :: got(:), wanted(:)
        if (all(abs(got - wanted) < 1e-5_dp)) return
        print *, got, 'should be', wanted
        error stop 'wrong: ' // what
    end subroutine

    subroutine finish()
        call erg_close(handle)
        call erg_model_free(model)
    end subroutine

    real(dp) function argument(number)
        integer, intent(in) :: number
        character(40) :: word
        call get_command_argument(number, word)
        read (word, *) argument
    end function

    pure real(dp) function lj(r)
        real(dp), intent(in) :: r
        lj = 4 * epsilon * ((sigma / r)**12 - (sigma / r)**6)
    end function

    pure function pair_at(r)
        real(dp), intent(in) :: r
        real(dp) :: pair_at(3, 2)
        pair_at = 0
        pair_at(1, 2) = r
    end function

    subroutine files()
        type(erg_reader) :: reader
        type(erg_request) :: request
        real(dp), target :: x(3, 22, 2), energies(2)
        real(dp) :: box(3, 3), rows(2, 2), totals(2)
        real(dp), allocatable :: terms(:, :)
        integer(c_int32_t) :: statuses(2)
        totals = [argument(2), argument(3)]
        call expect('a missing file', erg_model_read(model, 'not here.xml  ') == ERG_E_FILE)
        call expect('its message', index(erg_message(), 'not here.xml: ') > 0)
        call ok('read', erg_model_read(model, trim(folder) // '/system.xml.gz'))
        call ok('reader', erg_reader_open(reader, trim(folder) // '/frames.xyz.gz', erg_model_atoms(model)))
        call expect('frame 0', erg_reader_next(reader, x(:, :, 1), box) == 1)
        call expect('frame 1', erg_reader_next(reader, x(:, :, 2), box) == 1)
        call expect('skip', erg_reader_skip(reader) == 1)
        call expect('seekable', erg_reader_is_seekable(reader) == 0)
        call expect('progress', erg_reader_progress(reader) > 0)
        call erg_reader_close(reader)
        call ok('open', erg_open(handle, client, model, ERG_DOUBLE))
        call ok('timeout', erg_set_timeout(handle, 60000))

        allocate (terms(erg_model_terms(model), 2))
        rows = 7
        call ok('evaluate', erg_evaluate(handle, 2, x, energies=rows(1, :), statuses=statuses, terms=terms))
        call near('energies, in an array with gaps', [rows], [totals(1), 7.0_dp, totals(2), 7.0_dp])
        call near('terms', sum(terms, dim=1), totals)
        call expect('statuses', erg_status_name(statuses(2)) == 'ok')
        call expect('term', erg_model_term_name(model, 0) == 'bond')
        call expect('past the last', len(erg_binding_term_name(model, 99)) + len(erg_model_note(model, 99)) == 0)

        energies = 0
        request = erg_request(frames=2, positions=c_loc(x), energies=c_loc(energies))
        call expect('descriptor', erg_descriptor(handle) > 2)
        call ok('submit', erg_submit(handle, request))
        call expect('pending', erg_pending(handle) == 1)
        call expect('wait', erg_wait(handle, -1) >= 0)
        call near('submitted', energies, totals)
        call expect('progress', erg_progress(handle) == 2)
        call expect('poll', erg_poll(handle) == ERG_E_ARGUMENT)
        call ok('cancel', erg_cancel(handle))
        call ok('load', erg_load(client, model, text))
        call ok('unload', erg_unload(client, text))
        call finish()

        call ok('read with', erg_model_read_with(model, trim(folder) // '/system.prmtop.gz', implicit='obc2'))
        call ok('open', erg_open(handle, client, model, ERG_DOUBLE))
        call ok('energy', erg_energy(handle, x, energy=energies(1)))
        call near('prmtop', energies(:1), [argument(4)])
    end subroutine

    subroutine names()
        integer(c_int32_t) :: atoms(22)
        call ok('pack', erg_model_pack(model, text))
        call erg_model_free(model)
        call ok('unpack', erg_model_unpack(model, text))
        call ok('names', erg_model_read_names(model, trim(folder) // '/system.prmtop.gz'))
        call expect('count', erg_model_select(model, 'hydrogen') == 12)
        call expect('select', erg_model_select(model, 'name CA', atoms) == 1)
        call expect('name', erg_model_atom_name(model, atoms(1)) == 'CA')
        call expect('element', erg_model_element(model, atoms(1)) == 6)
        call ok('label', erg_model_atom_label(model, atoms(1), text))
        call expect('label', text(len(text) - 6:) == 'ALA2:CA')
        call ok('label', erg_model_residue_label(model, 1, text))
        call expect('label', text(len(text) - 3:) == 'ALA2')
        call expect('no label', erg_model_residue_label(model, -1, text) == ERG_E_ARGUMENT)
        call expect('no label', len(text) == 0)
        call expect('residues', erg_model_residues(model, atoms) == 3)
        call expect('residues', atoms(22) == 2)
        call expect('molecules', erg_model_molecules(model) == 1)
        call ok('describe', erg_model_describe(model, text))
        call expect('describe', index(text, '"atoms":22') > 0)
        call finish()
    end subroutine

    subroutine custom_force()
        real(dp) :: energies(2), derivatives(1), forces(3, 2)
        call ok('create', erg_model_create(model, 2))
        call ok('parameter', erg_model_add_parameter(model, 'lambda', 0.5_dp))
        call ok('custom', erg_model_add_custom(model, ERG_CUSTOM_BOND, energy='lambda*k*(r - r0)^2', rows=1, width=2, &
                                               columns=2, atoms=[0, 1], column_names=['k ', 'r0'], &
                                               values=[6.0_dp, 1.0_dp]))
        call expect('parameters', erg_model_parameters(model) == 1)
        call expect('its name', erg_model_parameter_name(model, 0) == 'lambda')
        call expect('its default', erg_model_parameter_default(model, 0) == 0.5_dp)
        call ok('its index', erg_model_find_parameter(model, 'lambda'))
        call ok('open', erg_open(handle, client, model, ERG_DOUBLE))
        call ok('states', erg_evaluate(handle, 1, pair_at(3.0_dp), energies=energies, states=2, &
                                       parameters=[1.0_dp, 2.0_dp]))
        call near('states', energies, [24.0_dp, 48.0_dp])
        call ok('set all', erg_set_parameters(handle, [3.0_dp]))
        call ok('energy', erg_energy(handle, pair_at(3.0_dp), energy=energies(1)))
        call near('all set', energies(:1), [72.0_dp])
        call ok('set', erg_set_parameter(handle, 'lambda', 0.25_dp))
        call ok('evaluate', erg_evaluate(handle, 1, pair_at(3.0_dp), energies=energies, forces=forces, &
                                         derivatives=derivatives))
        call near('derivatives', [energies(1), derivatives, forces(1, :)], [6.0_dp, 24.0_dp, 6.0_dp, -6.0_dp])
        call finish()
    end subroutine

    subroutine open_argon_pair()
        type(erg_table_view) :: view
        real(dp), pointer :: rows(:, :)
        call ok('create', erg_model_create(model, 2))
        call ok('add', erg_model_add(model, ERG_NONBONDED, 2, values=spread([0.0_dp, sigma, epsilon], 2, 2), flags=0))
        call ok('table', erg_model_table(model, ERG_NONBONDED, view))
        call c_f_pointer(view%values, rows, [view%columns, view%rows])
        call near('table', rows(:, 2), [0.0_dp, sigma, epsilon])
        call ok('method', erg_model_set(model, ERG_METHOD, real(ERG_CUTOFF_PERIODIC, dp)))
        call ok('correction', erg_model_set(model, ERG_DISPERSION_CORRECTION, 0.0_dp))
        call ok('box', erg_model_set_box(model, real([3, 0, 0, 0, 3, 0, 0, 0, 3], dp)))
        call expect('periodic', erg_model_is_periodic(model) == 1)
        call ok('open', erg_open(handle, client, model, ERG_DOUBLE))
    end subroutine

    subroutine moves()
        integer(c_int32_t), target :: second(1) = 1
        real(dp), target :: places(3, 2)
        real(dp) :: energy, changes(2), x(3, 2)
        integer(c_int8_t) :: present(2)
        type(erg_chain) :: chain, chains(1)
        type(erg_minimum) :: minima(1)
        places = reshape([0.35_dp, 0.0_dp, 0.0_dp, 0.0_dp, 0.5_dp, 0.0_dp], [3, 2])
        call ok('state', erg_set_state(handle, pair_at(0.4_dp), present=int([1, 0], c_int8_t)))
        call ok('widom', erg_widom(handle, 1, 2, places, changes))
        call near('widom', changes, [lj(0.35_dp), lj(0.5_dp)])
        call ok('state', erg_set_state(handle, pair_at(0.4_dp), energy=energy))
        call ok('trial', erg_trial(handle, [erg_move(ERG_MOVE_ATOMS, 1, c_loc(second), positions=c_loc(places(1, 1))), &
                                            erg_move(ERG_MOVE_DELETE, molecule=1)], 2, changes))
        call near('trial', [energy, changes], [lj(0.4_dp), lj(0.35_dp) - lj(0.4_dp), -lj(0.4_dp)])
        call ok('commit', erg_commit(handle, 0))
        call ok('get', erg_get_state(handle, x, present=present))
        call near('committed', [x, real(present, dp)], [pair_at(0.35_dp), 1.0_dp, 1.0_dp])

        call ok('sweep', erg_sweep(handle, moves=20_c_int64_t, seed=1_c_int64_t, temperature=30.0_dp, &
                                   fixed=int([1, 0], c_int8_t), chain=chain))
        call ok('get', erg_get_state(handle, x))
        call near('swept', [real(chain%moves, dp), chain%energy, norm2(x(:, 1))], [20.0_dp, lj(norm2(x(:, 2))), 0.0_dp])
        call ok('chains', erg_sweep_chains(handle, 20_c_int64_t, 1_c_int64_t, 30.0_dp, &
                                           count=1, positions=x, chains=chains))
        call near('chains', [real(chains%moves, dp), chains%energy], [20.0_dp, lj(norm2(x(:, 2) - x(:, 1)))])
        call expect('watcher', ERG_E_CANCELLED == erg_sweep(handle, 10_c_int64_t**12, 1_c_int64_t, 30.0_dp, &
                                                            watcher=erg_watcher(c_funloc(stop_at_once))))
        call erg_set_interrupt(c_funloc(interrupt))
        call expect('interrupt', ERG_E_CANCELLED == erg_sweep(handle, 10_c_int64_t**12, 1_c_int64_t, 30.0_dp))
        call erg_set_interrupt(c_null_funptr)
        x = pair_at(0.4_dp)
        call ok('minimize', erg_minimize(handle, 1, x, tolerance=1e-5_dp, minima=minima))
        call near('minimum', [minima%energy, x(1, 2) - x(1, 1)], [-epsilon, sigma * 2**(1 / 6.0_dp)])
    end subroutine

    subroutine analyses()
        real(dp), target :: distances
        real(dp) :: x(3, 2), energies(1), shares(2)
        integer(c_size_t) :: count, counts(1)
        type(erg_contact) :: pairs(1)
        type(erg_group_pair) :: groups(3)
        x = pair_at(0.4_dp)
        call ok('contacts', erg_contacts(handle, x, within=0.5_dp, room=1, pairs=pairs, energies=energies, count=count))
        call near('contacts', [real([count, int(pairs%j, c_size_t)], dp), energies], [1.0_dp, 1.0_dp, lj(0.4_dp)])
        distances = 0
        call ok('in place', erg_contacts_in_place(handle, x, within=0.5_dp, with_energies=0, &
                                                  take=c_funloc(add_distances), context=c_loc(distances)))
        call expect('worst', erg_worst_pair(handle, pair_at(0.01_dp), pair=pairs(1)) == 1)
        call near('distances', [distances, pairs%distance], [0.4_dp, 0.01_dp])
        call ok('groups', erg_groups(handle, 1, x, groups=2, group_of=[0, 1], totals=energies, pairs=groups, room=3, &
                                     counts=counts, atom_energies=shares))
        call near('groups', [sum(groups(:counts(1))%parts(1 + ERG_GROUP_LJ)), 2 * shares], spread(lj(0.4_dp), 1, 3))

        call ok('ligand', erg_set_ligand(handle, 1, [1]))
        call ok('receptor', erg_set_receptor(handle, x))
        call ok('score', erg_score(handle, 1, [0.0_dp, 0.0_dp, 0.45_dp], shares(1:1)))
        call ok('binding', erg_binding_energies(handle, 1, x, interactions=shares(2:2)))
        call near('interactions', shares, [lj(0.45_dp), lj(0.4_dp)])
        call ok('atoms', erg_set_atoms(handle, 1, [1], [0.0_dp, sigma, 4 * epsilon]))
        call ok('energy', erg_energy(handle, x, real([4, 0, 0, 0, 4, 0, 0, 0, 4], dp), energies(1)))
        call near('own values', energies, [2 * lj(0.4_dp)])
    end subroutine
end program
