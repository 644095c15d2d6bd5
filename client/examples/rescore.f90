! Prints the energy and the largest force of each frame of a trajectory.
!
!     gfortran $(pkg-config --variable=fortran_source erg) rescore.f90 $(pkg-config --libs erg) -o rescore
!     ./rescore SYSTEM COORDS
program rescore
    use, intrinsic :: iso_fortran_env, only: error_unit, real64
    use erg
    implicit none
    type(erg_model) :: model
    type(erg_reader) :: reader
    type(erg_client) :: client
    type(erg_handle) :: handle
    character(4096) :: system, coordinates
    real(real64), allocatable :: positions(:, :), forces(:, :)
    real(real64) :: box(3, 3), energy
    integer :: frame, status

    if (command_argument_count() /= 2) then
        write (error_unit, '(a)') 'Usage: rescore SYSTEM COORDS'
        stop 2, quiet=.true.
    end if
    call get_command_argument(1, system)
    call get_command_argument(2, coordinates)

    call check(erg_model_read(model, system))
    call check(erg_reader_open_for(reader, coordinates, model, 0))
    call check(erg_connect(client))
    call check(erg_open(handle, client, model, ERG_MIXED))
    allocate (positions(3, erg_model_atoms(model)), forces(3, erg_model_atoms(model)))

    print '(a8, a10, 2a20)', 'frame', 'status', 'kJ/mol', 'largest kJ/mol/nm'
    do frame = 0, huge(frame) - 1
        status = erg_reader_next(reader, positions, box)
        call check(status)
        if (status == 0) exit
        if (erg_model_is_periodic(model) == 1) then
            status = erg_energy(handle, positions, box, energy, forces)
        else
            status = erg_energy(handle, positions, energy=energy, forces=forces)
        end if
        call check(status)
        print '(i8, a10, 2f20.4)', frame, erg_status_name(status), energy, maxval(norm2(forces, dim=1))
    end do

    call erg_close(handle)
    call erg_disconnect(client)
    call erg_reader_close(reader)
    call erg_model_free(model)

contains

    subroutine check(code)
        integer, intent(in) :: code
        if (code >= 0) return
        write (error_unit, '(2a)') 'rescore: ', erg_message()
        stop 1, quiet=.true.
    end subroutine
end program
