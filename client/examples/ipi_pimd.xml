<!-- Path-integral dynamics of one molecule with 16 beads, from start.xyz:
       i-pi ipi_pimd.xml &
       erg ipi SYSTEM ergd
     docs/ipi.md explains it. -->
<simulation verbosity="quiet" safe_stride="100">
  <output prefix="pimd">
    <properties filename="out" stride="10">
      [ step, time{picosecond}, conserved{kiloj/mol}, temperature{kelvin}, potential{kiloj/mol}, kinetic_cv{kiloj/mol} ]
    </properties>
    <trajectory filename="centroid" stride="100" cell_units="angstrom"> x_centroid{angstrom} </trajectory>
  </output>
  <total_steps> 1000 </total_steps>
  <prng><seed> 1 </seed></prng>

  <ffsocket name="ergd" mode="shm">
    <address> ergd </address>
    <!-- As many as the beads, so that each step is one request. -->
    <batch_size> 16 </batch_size>
    <!-- Otherwise i-PI waits for another driver if this one fails. -->
    <exit_on_disconnect> true </exit_on_disconnect>
  </ffsocket>

  <system>
    <initialize nbeads="16">
      <file mode="xyz" units="angstrom"> start.xyz </file>
      <!-- i-PI always has a cell. A system that is not periodic ignores it. -->
      <cell mode="abc" units="angstrom"> [ 100, 100, 100 ] </cell>
      <velocities mode="thermal" units="kelvin"> 300 </velocities>
    </initialize>
    <forces><force forcefield="ergd"/></forces>
    <ensemble><temperature units="kelvin"> 300 </temperature></ensemble>
    <motion mode="dynamics">
      <dynamics mode="nvt">
        <timestep units="femtosecond"> 0.25 </timestep>
        <thermostat mode="pile_l"><tau units="femtosecond"> 100 </tau></thermostat>
      </dynamics>
    </motion>
  </system>
</simulation>
