/* Placing a virtual site and passing its force on, for callers and for engines. It has no guard, and compiles as CUDA.
 * Its includer defines ERG_FN, a struct site_frame with `positions` and `locals`, and site_separation().
 *
 * A site is its first parent, plus a weighted sum of the separations of the others, plus perhaps a part that is not
 * linear in them and depends on two vectors u and v. Only that part needs positions to pass a force on, and only it
 * fails to follow a strain. */

ERG_FN struct erg_triple site_separation(const struct site_frame *frame, int32_t from, int32_t to);

ERG_FN struct erg_triple triple_of(double x, double y, double z)
{
    struct erg_triple made = { x, y, z };
    return made;
}

ERG_FN struct erg_triple triple_times(double times, struct erg_triple a)
{
    return triple_of(times * a.x, times * a.y, times * a.z);
}

ERG_FN struct erg_triple triple_plus(struct erg_triple a, double times, struct erg_triple b)
{
    return triple_of(a.x + times * b.x, a.y + times * b.y, a.z + times * b.z);
}

ERG_FN double triple_dot(struct erg_triple a, struct erg_triple b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

ERG_FN struct erg_triple triple_cross(struct erg_triple a, struct erg_triple b)
{
    return triple_of(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

/* The part of a site's place that is not linear, and what a force on the site does to u and v through it. */
struct site_bend {
    struct erg_triple u, v, offset, on_u, on_v;
};

struct site_axes {
    struct erg_triple origin, u, v, x, y, z; /* the origin is measured from the first parent */
    double inverse_u, inverse_normal;
};

/* As in OpenMM, an axis with no direction counts as zero. */
ERG_FN double inverse_axis_length(struct erg_triple a)
{
    double squared = triple_dot(a, a);
    return squared > 0 ? 1 / sqrt(squared) : 0;
}

ERG_FN struct site_axes axes_of_site(const struct erg_site *site, const struct site_frame *frame)
{
    struct site_axes axes;
    axes.origin = axes.u = axes.v = triple_of(0, 0, 0);
    const struct erg_local_parent *parents = frame->locals + site->first_local;
    for (uint32_t k = 1; k < site->locals; k++) {
        struct erg_triple away = site_separation(frame, parents[0].atom, parents[k].atom);
        axes.origin = triple_plus(axes.origin, parents[k].in_origin, away);
        axes.u = triple_plus(axes.u, parents[k].in_u, away);
        axes.v = triple_plus(axes.v, parents[k].in_v, away);
    }
    struct erg_triple normal = triple_cross(axes.u, axes.v);
    axes.inverse_u = inverse_axis_length(axes.u);
    axes.inverse_normal = inverse_axis_length(normal);
    axes.x = triple_times(axes.inverse_u, axes.u);
    axes.z = triple_times(axes.inverse_normal, normal);
    axes.y = triple_cross(axes.z, axes.x);
    return axes;
}

ERG_FN struct erg_triple along_site_axes(const struct site_axes *axes, struct erg_triple place)
{
    return triple_plus(triple_plus(triple_times(place.x, axes->x), place.y, axes->y), place.z, axes->z);
}

ERG_FN struct erg_triple place_of_site(const struct erg_site *site, const struct site_frame *frame)
{
    if (site->locals) {
        struct site_axes axes = axes_of_site(site, frame);
        struct erg_triple offset = triple_plus(axes.origin, 1, along_site_axes(&axes, site->weights));
        return triple_plus(frame->positions[frame->locals[site->first_local].atom], 1, offset);
    }
    struct erg_triple u = site_separation(frame, site->parents[0], site->parents[1]);
    struct erg_triple v = site_separation(frame, site->parents[0], site->parents[2]);
    struct erg_triple offset = triple_plus(triple_times(site->weights.x, u), site->weights.y, v);
    if (site->weights.z != 0)
        offset = triple_plus(offset, site->weights.z, triple_cross(u, v));
    return triple_plus(frame->positions[site->parents[0]], 1, offset);
}

ERG_FN bool site_bends(const struct erg_site *site)
{
    return site->locals || site->weights.z != 0;
}

/* From the force on a unit vector to the force on the vector that was normalised. */
ERG_FN struct erg_triple before_normalising(struct erg_triple force, struct erg_triple unit, double inverse)
{
    return triple_times(inverse, triple_plus(force, -triple_dot(force, unit), unit));
}

ERG_FN struct site_bend local_bend(const struct erg_site *site, const struct site_frame *frame, struct erg_triple force)
{
    const struct site_axes axes = axes_of_site(site, frame);
    const struct erg_triple place = site->weights;
    struct erg_triple on_x = triple_plus(triple_times(place.x, force), place.y, triple_cross(force, axes.z));
    struct erg_triple on_z = triple_plus(triple_times(place.z, force), place.y, triple_cross(axes.x, force));
    struct erg_triple on_normal = before_normalising(on_z, axes.z, axes.inverse_normal);
    struct erg_triple on_u =
        triple_plus(before_normalising(on_x, axes.x, axes.inverse_u), 1, triple_cross(axes.v, on_normal));
    struct site_bend bend = { axes.u, axes.v, along_site_axes(&axes, place), on_u, triple_cross(on_normal, axes.u) };
    return bend;
}

ERG_FN struct site_bend out_of_plane_bend(const struct erg_site *site, const struct site_frame *frame,
                                          struct erg_triple force)
{
    struct erg_triple u = site_separation(frame, site->parents[0], site->parents[1]);
    struct erg_triple v = site_separation(frame, site->parents[0], site->parents[2]);
    struct erg_triple on_normal = triple_times(site->weights.z, force);
    struct site_bend bend = { u, v, triple_times(site->weights.z, triple_cross(u, v)), triple_cross(v, on_normal),
                              triple_cross(on_normal, u) };
    return bend;
}

ERG_FN void pass_simple_force(const struct erg_site *site, const struct site_frame *frame, struct erg_triple *forces)
{
    const int32_t *parents = site->parents;
    const struct erg_triple force = forces[site->atom];
    struct erg_triple second = triple_times(site->weights.x, force), third = triple_times(site->weights.y, force);
    if (site_bends(site)) {
        struct site_bend bend = out_of_plane_bend(site, frame, force);
        second = triple_plus(second, 1, bend.on_u);
        third = triple_plus(third, 1, bend.on_v);
    }
    forces[parents[0]] = triple_plus(forces[parents[0]], 1, triple_plus(triple_plus(force, -1, second), -1, third));
    forces[parents[1]] = triple_plus(forces[parents[1]], 1, second);
    forces[parents[2]] = triple_plus(forces[parents[2]], 1, third);
}

ERG_FN void pass_local_force(const struct erg_site *site, const struct site_frame *frame, struct erg_triple *forces)
{
    const struct erg_local_parent *parents = frame->locals + site->first_local;
    const struct erg_triple force = forces[site->atom];
    const struct site_bend bend = local_bend(site, frame, force);
    struct erg_triple rest = force;
    for (uint32_t k = 1; k < site->locals; k++) {
        struct erg_triple share = triple_plus(triple_times(parents[k].in_origin, force), parents[k].in_u, bend.on_u);
        share = triple_plus(share, parents[k].in_v, bend.on_v);
        forces[parents[k].atom] = triple_plus(forces[parents[k].atom], 1, share);
        rest = triple_plus(rest, -1, share);
    }
    forces[parents[0].atom] = triple_plus(forces[parents[0].atom], 1, rest);
}

/* Leaves the site's own force zero. */
ERG_FN void pass_force_of_site(const struct erg_site *site, const struct site_frame *frame, struct erg_triple *forces)
{
    if (site->locals)
        pass_local_force(site, frame, forces);
    else
        pass_simple_force(site, frame, forces);
    forces[site->atom] = triple_of(0, 0, 0);
}
